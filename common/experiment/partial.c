#include "common/experiment/partial.h"

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/experiment/rules.h"

#include <math.h>

enum { ACTIVATION_TRIES = 200, RULE_TRIES = 4 };

// Relative. It covers a value that passed through a 32-bit float.
static const double ROUNDING = 2e-7;

static bool read_value(const Parameter *parameter, const cJSON *json, double *value, Error *error) {
    bool is_default = parameter->earlier && cJSON_Compare(json, parameter->earlier, true);
    if (!parameter_from_json(parameter, json, value)) {
        if (is_default) {
            return error_usage(error,
                               "its \"default\" can run only once it is among its \"values\"");
        }
        return setting_refuse(parameter->values ? "one of its values" : "a number", json, error);
    }
    if (is_default) {
        return true;
    }
    double nearest = parameter_nearest(parameter, *value);
    double slack = parameter->type == PARAMETER_FLOAT ? ROUNDING * fabs(nearest) : 0;
    if (fabs(nearest - *value) > slack + 1e-9 * parameter->step) {
        return error_usage(error, "%s is outside the space; the nearest value is %s",
                           text_number(*value).text, text_number(nearest).text);
    }
    *value = nearest;
    return true;
}

static bool condition_allows(const Condition *condition, double value) {
    for (int i = 0; i < condition->allowed_count; i++) {
        if (condition->allowed[i] == value) {
            return true;
        }
    }
    return false;
}

static bool may_be_active(const Space *space, const double *given, int parameter) {
    const Parameter *child = &space->parameters[parameter];
    for (int i = 0; i < child->condition_count; i++) {
        const Condition *condition = &child->conditions[i];
        double value = given[condition->parent];
        if (isnan(value) ? !may_be_active(space, given, condition->parent)
                         : !condition_allows(condition, value)) {
            return false;
        }
    }
    return true;
}

// Gives the parameter's ancestors values that make it active, keeping those that are `fixed`, and
// fixes them too. False if a fixed one stands in the way.
static bool activate(const Space *space, int parameter, Rng *rng, bool *fixed, double *values) {
    const Parameter *child = &space->parameters[parameter];
    for (int i = 0; i < child->condition_count; i++) {
        const Condition *condition = &child->conditions[i];
        int parent = condition->parent;
        if (!condition_allows(condition, values[parent])) {
            if (fixed[parent]) {
                return false;
            }
            values[parent] = condition->allowed[rng_below(rng, condition->allowed_count)];
        }
        fixed[parent] = true;
        if (!activate(space, parent, rng, fixed, values)) {
            return false;
        }
    }
    return true;
}

// Gives every parameter a value, also the inactive ones. False if a given one is among those.
static bool fill(const Space *space, const double *given, Rng *rng, bool *fixed, double *values) {
    for (int i = 0; i < space->count; i++) {
        fixed[i] = !isnan(given[i]);
        if (fixed[i]) {
            values[i] = given[i];
        } else if (isnan(values[i])) {
            values[i] = parameter_from_unit(&space->parameters[i], rng_uniform(rng));
        }
    }
    for (int i = 0; i < space->count; i++) {
        if (!isnan(given[i]) && !activate(space, i, rng, fixed, values)) {
            return false;
        }
    }
    return true;
}

static void drop_inactive(const Space *space, const double *values, double *config) {
    for (int rank = 0; rank < space->count; rank++) {
        int i = space->order[rank];
        config[i] = space_is_active(space, config, i) ? values[i] : NAN;
    }
}

// Returns NULL, or a rule that stays broken.
static const char *keep_rules(const Space *space, const bool *fixed, Rng *rng, double *values,
                              double *config) {
    drop_inactive(space, values, config);
    if (!rules_broken(space, config)) {
        return NULL;
    }
    double unit[SPACE_MAX_PARAMETERS];
    for (int i = 0; i < space->count; i++) {
        unit[i] = parameter_to_unit(&space->parameters[i], values[i]);
    }
    rules_satisfy(space, fixed, rng, unit);
    for (int i = 0; i < space->count; i++) {
        values[i] = fixed[i] ? values[i] : parameter_from_unit(&space->parameters[i], unit[i]);
    }
    drop_inactive(space, values, config);
    return rules_broken(space, config);
}

static bool complete(const Space *space, const double *given, Rng *rng, double *config,
                     Error *error) {
    const char *broken = NULL;
    for (int tries = 0, rule_tries = 0; tries < ACTIVATION_TRIES && rule_tries < RULE_TRIES;
         tries++) {
        bool fixed[SPACE_MAX_PARAMETERS];
        double values[SPACE_MAX_PARAMETERS];
        for (int i = 0; i < space->count; i++) {
            values[i] = tries == 0 ? config[i] : NAN;
        }
        if (fill(space, given, rng, fixed, values)) {
            broken = keep_rules(space, fixed, rng, values, config);
            rule_tries++;
            if (!broken) {
                return true;
            }
        }
    }
    return broken ? error_usage(error, "it breaks the rule \"%.200s\"", broken)
                  : error_usage(error, "these parameters are never active together");
}

static bool complete_from_middle(const Space *space, const double *given, double *config,
                                 Error *error) {
    for (int i = 0; i < space->count; i++) {
        config[i] = parameter_from_unit(&space->parameters[i], 0.5);
    }
    Rng rng = rng_make(0, 0);
    return complete(space, given, &rng, config, error);
}

bool partial_read(const Space *space, const cJSON *json, double *given, Error *error) {
    for (const cJSON *member = json ? json->child : NULL; member; member = member->next) {
        if (space_find(space, member->string) < 0) {
            return space_unknown(space, member->string, error);
        }
    }
    for (int rank = 0; rank < space->count; rank++) {
        int i = space->order[rank];
        const Parameter *parameter = &space->parameters[i];
        const cJSON *value = json_get(json, parameter->name);
        given[i] = NAN;
        if (value && may_be_active(space, given, i) &&
            !read_value(parameter, value, &given[i], error)) {
            return error_context(error, "%s", parameter->name);
        }
    }
    double config[SPACE_MAX_PARAMETERS];
    return !json || complete_from_middle(space, given, config, error);
}

bool partial_is_whole(const Space *space, const double *given) {
    for (int i = 0; i < space->count; i++) {
        if (isnan(given[i]) && may_be_active(space, given, i)) {
            return false;
        }
    }
    return true;
}

bool partial_matches(const Space *space, const double *given, const double *config) {
    for (int i = 0; i < space->count; i++) {
        if (!isnan(given[i]) && given[i] != config[i]) {
            return false;
        }
    }
    return true;
}

void partial_complete_middle(const Space *space, const double *given, double *config) {
    Error checked_on_reading;
    if (!complete_from_middle(space, given, config, &checked_on_reading)) {
        Rng rng = rng_make(0, 0);
        space_sample(space, &rng, config);
    }
}

void partial_complete(const Space *space, const double *given, Rng *rng, double *config) {
    Error ignored;
    if (!complete(space, given, rng, config, &ignored)) {
        partial_complete_middle(space, given, config);
    }
}
