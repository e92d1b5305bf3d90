#include "common/experiment/space.h"

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/experiment/rules.h"
#include "common/experiment/setting.h"

#include <math.h>
#include <stdlib.h>

int space_find(const Space *space, const char *name) {
    for (int i = 0; i < space->count; i++) {
        if (text_equal(space->parameters[i].name, name)) {
            return i;
        }
    }
    return -1;
}

bool space_unknown(const Space *space, const char *name, Error *error) {
    const char *names[SPACE_MAX_PARAMETERS + 1] = {0};
    for (int i = 0; i < space->count; i++) {
        names[i] = space->parameters[i].name;
    }
    return text_unknown("parameter", name, names, error);
}

double parameter_levels(const Parameter *parameter) {
    if (parameter->step == 0) {
        return INFINITY;
    }
    return rint((parameter->high - parameter->low) / parameter->step) + 1;
}

double parameter_level(const Parameter *parameter, double level) {
    double value = parameter->low + level * parameter->step;
    if (parameter->type != PARAMETER_FLOAT || level == 0) {
        return value;
    }
    // So that three steps of 0.1 are 0.3, as the user would write it.
    double scale = pow(10, fmin(22, fmax(0, 9 - floor(log10(parameter->step)))));
    return fabs(value * scale) < 0x1p52 ? rint(value * scale) / scale : value;
}

typedef struct {
    double from, to;
} WarpedRange;

static double warp(const Parameter *parameter, double value) {
    return parameter->log ? log(value) : value;
}

// Half a step beyond each end, so that the outer values get cells as wide as the others'.
static WarpedRange warped_range(const Parameter *parameter) {
    double from = parameter->low - parameter->step / 2;
    if (parameter->log) {
        from = fmax(from, parameter->low / 2);
    }
    return (WarpedRange){warp(parameter, from),
                         warp(parameter, parameter->high + parameter->step / 2)};
}

double parameter_to_unit(const Parameter *parameter, double value) {
    if (parameter->log && value <= 0) {
        return -1; // from before the range was made logarithmic
    }
    WarpedRange range = warped_range(parameter);
    return (warp(parameter, value) - range.from) / (range.to - range.from);
}

double parameter_nearest(const Parameter *parameter, double value) {
    value = fmin(parameter->high, fmax(parameter->low, value));
    if (parameter->step == 0) {
        return value;
    }
    return parameter_level(parameter, rint((value - parameter->low) / parameter->step));
}

double parameter_from_unit(const Parameter *parameter, double unit) {
    if (unit <= 0 || unit >= 1) {
        return unit <= 0 ? parameter->low : parameter->high;
    }
    WarpedRange range = warped_range(parameter);
    double warped = range.from + unit * (range.to - range.from);
    return parameter_nearest(parameter, parameter->log ? exp(warped) : warped);
}

cJSON *parameter_to_json(const Parameter *parameter, double value) {
    if (isnan(value)) {
        return memory_check(cJSON_CreateNull());
    }
    if (parameter->values) {
        return memory_check(cJSON_Duplicate(parameter->values[(int)value], true));
    }
    return parameter->type == PARAMETER_FLOAT ? json_real(value)
                                              : memory_check(cJSON_CreateNumber(value));
}

bool parameter_from_json(const Parameter *parameter, const cJSON *json, double *value) {
    if (!parameter->values) {
        *value = cJSON_GetNumberValue(json);
        return isfinite(*value);
    }
    int position = choice_index_find(&parameter->index, json);
    if (position >= 0) {
        *value = position;
    }
    return position >= 0;
}

bool parameter_allows(const Parameter *parameter, double value) {
    return parameter_nearest(parameter, value) == value;
}

bool parameter_is_real(const Parameter *parameter) {
    bool has_fraction = parameter->type == PARAMETER_FLOAT;
    for (int i = 0; i < parameter->value_count; i++) {
        const cJSON *value = parameter->values[i];
        if (!cJSON_IsNumber(value)) {
            return false;
        }
        has_fraction |= value->valuedouble != rint(value->valuedouble);
    }
    return has_fraction;
}

bool space_is_active(const Space *space, const double *config, int parameter) {
    const Parameter *child = &space->parameters[parameter];
    for (int i = 0; i < child->condition_count; i++) {
        const Condition *condition = &child->conditions[i];
        bool holds = false;
        for (int j = 0; j < condition->allowed_count && !holds; j++) {
            holds = config[condition->parent] == condition->allowed[j];
        }
        if (!holds) {
            return false;
        }
    }
    return true;
}

void space_from_unit(const Space *space, const double *unit, double *config) {
    for (int i = 0; i < space->count; i++) {
        int at = space->order[i];
        bool active = space_is_active(space, config, at);
        config[at] = active ? parameter_from_unit(&space->parameters[at], unit[at]) : NAN;
    }
}

void space_sample(const Space *space, Rng *rng, double *config) {
    if (space->rules) {
        rules_sample(space, rng, config);
        return;
    }
    for (int i = 0; i < space->count; i++) {
        config[i] = rng_uniform(rng);
    }
    space_from_unit(space, config, config);
}

bool space_allows(const Space *space, const double *config) {
    for (int i = 0; i < space->count; i++) {
        const Parameter *parameter = &space->parameters[i];
        bool is_default = !parameter->values && parameter->earlier &&
                          config[i] == parameter->earlier->valuedouble;
        if (!isnan(config[i]) && !is_default && !parameter_allows(parameter, config[i])) {
            return false;
        }
    }
    return !rules_broken(space, config);
}

bool space_equal(const Space *space, const double *a, const double *b) {
    for (int i = 0; i < space->count; i++) {
        if (a[i] != b[i] && !(isnan(a[i]) && isnan(b[i]))) {
            return false;
        }
    }
    return true;
}

cJSON *space_to_json(const Space *space, const double *config) {
    cJSON *object = memory_check(cJSON_CreateObject());
    for (int i = 0; i < space->count; i++) {
        const Parameter *parameter = &space->parameters[i];
        if (!isnan(config[i])) {
            cJSON_AddItemToObject(object, parameter->name, parameter_to_json(parameter, config[i]));
        }
    }
    return object;
}

void space_restore_types(const Space *space, cJSON *parameters) {
    for (int i = 0; i < space->count; i++) {
        const Parameter *parameter = &space->parameters[i];
        const cJSON *stored = json_get(parameters, parameter->name);
        double value;
        if (cJSON_IsNumber(stored) && !stored->valuestring &&
            parameter_from_json(parameter, stored, &value)) {
            json_set(parameters, parameter->name, parameter_to_json(parameter, value));
        }
    }
}

bool space_add_defaults(const Space *space, cJSON *parameters) {
    double config[SPACE_MAX_PARAMETERS];
    bool added = false;
    for (int i = 0; i < space->count; i++) {
        int at = space->order[i];
        const Parameter *parameter = &space->parameters[at];
        if (parameter->earlier && !json_get(parameters, parameter->name) &&
            space_is_active(space, config, at)) {
            json_set(parameters, parameter->name, cJSON_Duplicate(parameter->earlier, true));
            added = true;
        }
        const cJSON *value = json_get(parameters, parameter->name);
        if (!value || !parameter_from_json(parameter, value, &config[at])) {
            config[at] = NAN;
        }
    }
    return added;
}

static bool read_config(const Space *space, const cJSON *json, bool is_earlier, double *config,
                        Error *error) {
    for (int i = 0; i < space->count; i++) {
        int at = space->order[i];
        const Parameter *parameter = &space->parameters[at];
        const cJSON *value = json_get(json, parameter->name);
        value = value ? value : parameter->earlier;
        if (!space_is_active(space, config, at)) {
            config[at] = NAN;
        } else if (!value) {
            return error_usage(error, "%s: missing, and the parameter has no \"default\"",
                               parameter->name);
        } else if (parameter_from_json(parameter, value, &config[at])) {
            continue;
        } else if (is_earlier && parameter->type == PARAMETER_ORDINAL &&
                   parameter->value_count == 1) {
            config[at] = -1;
        } else {
            setting_refuse(parameter->values ? "one of its values" : "a number", value, error);
            return error_context(error, "%s", parameter->name);
        }
    }
    return true;
}

bool space_from_json(const Space *space, const cJSON *json, double *config, Error *error) {
    return read_config(space, json, false, config, error);
}

bool space_from_result(const Space *space, const cJSON *json, double *config, Error *error) {
    return read_config(space, json, true, config, error);
}
