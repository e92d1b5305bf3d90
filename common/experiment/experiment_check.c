#include "common/experiment/experiment_check.h"

#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/experiment/partial.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool experiment_is_reserved_name(const char *name) {
    static const char *const columns[] = {
        "trial",  "state", "worker", "started", "finished",     "seconds",      "objective", "step",
        "reason", "log",   "host",   "trials",  "busy_seconds", "idle_seconds", NULL};
    return text_find_any_case(columns, name) >= 0;
}

static bool check_parameter_value(const Parameter *parameter, const Setting *setting, double value,
                                  Error *error) {
    cJSON *json = parameter_to_json(parameter, value);
    bool ok = setting_check(setting, json, error);
    cJSON_Delete(json);
    return ok;
}

static bool check_fits_setting(const Parameter *parameter, const Setting *setting, Error *error) {
    if (parameter->type == PARAMETER_FLOAT && setting->type == SETTING_INT) {
        return error_usage(error, "the model takes a whole number here; use type int or ordinal");
    }
    for (int i = 0; i < parameter->value_count; i++) {
        if (!check_parameter_value(parameter, setting, i, error)) {
            return false;
        }
    }
    return check_parameter_value(parameter, setting, parameter->low, error) &&
           check_parameter_value(parameter, setting, parameter->high, error);
}

static bool check_parameter(const Experiment *experiment, const Parameter *parameter,
                            Error *error) {
    const char *name = parameter->name;
    const ModelType *type = experiment->type;
    const Setting *setting = type ? setting_find(type->settings, name) : NULL;
    if (!setting || !setting_is_searchable(setting)) {
        if (!type || type->takes_any_parameter) {
            return true;
        }
        return setting ? error_usage(error, "cannot be searched; set it under \"model\"")
                       : setting_unknown(type->settings, "model setting", name, error);
    }
    if (json_get(experiment->model, name)) {
        return error_usage(error, "is also fixed under \"model\"; remove one of the two");
    }
    return check_fits_setting(parameter, setting, error);
}

static bool check_metric(const Experiment *experiment, const char *name, Error *error) {
    const ModelType *type = experiment->type;
    if (text_equal(name, "seconds")) {
        return true;
    }
    if (type && type->metrics && text_find(type->metrics, name) < 0) {
        return text_unknown("metric", name, type->metrics, error);
    }
    if (!*name || strlen(name) >= METRIC_NAME_SIZE) {
        return error_usage(error, "a metric's name needs 1 to %d bytes", METRIC_NAME_SIZE - 1);
    }
    for (int i = 0; i < goals_outcome_count(&experiment->goals); i++) {
        const char *other = goals_outcome_metric(&experiment->goals, i);
        if (strcasecmp(other, name) == 0 && !text_equal(other, name)) {
            return error_usage(error, "differs from \"%s\" only in letter case", other);
        }
    }
    return !experiment_is_reserved_name(name) ||
           error_usage(error, "the name is that of a column in the store's views; choose another");
}

static bool check_target(const Goals *goals, const cJSON *target, Error *error) {
    const char *objectives[GOALS_MAX_OBJECTIVES + 1] = {0};
    for (int i = 0; i < goals->objective_count; i++) {
        objectives[i] = goals->objectives[i].metric;
    }
    if (target->child == NULL) {
        return error_usage(error, "expected the value of an objective, such as {\"loss\": 0.1}");
    }
    for (const cJSON *value = target->child; value; value = value->next) {
        if (text_find(objectives, value->string) < 0) {
            return text_unknown("objective", value->string, objectives, error);
        }
        if (!cJSON_IsNumber(value)) {
            setting_refuse("a number", value, error);
            return error_context(error, "%s", value->string);
        }
    }
    return true;
}

bool experiment_check_sections(const Experiment *experiment, Error *error) {
    const Goals *goals = &experiment->goals;
    for (int i = 0; i < goals_outcome_count(goals); i++) {
        const char *metric = goals_outcome_metric(goals, i);
        if (!check_metric(experiment, metric, error)) {
            return error_context(error, "%s.%.200s",
                                 i < goals->objective_count ? "objectives" : "constraints", metric);
        }
    }
    if (goals->cost && !check_metric(experiment, goals->cost, error)) {
        return error_context(error, "search.cost");
    }
    for (int i = 0; i < experiment->space.count; i++) {
        if (!check_parameter(experiment, &experiment->space.parameters[i], error)) {
            return error_context(error, "space.%s", experiment->space.parameters[i].name);
        }
    }
    if (experiment->search.target && !check_target(goals, experiment->search.target, error)) {
        return error_context(error, "search.target");
    }
    // A learned space is not known yet, and a stored experiment has no type to tell by.
    bool has_space =
        experiment->space.count > 0 || (experiment->type && !experiment->type->learns_space);
    const cJSON *initial = has_space ? experiment->search.initial : NULL;
    int position = 0;
    for (const cJSON *item = initial ? initial->child : NULL; item; item = item->next, position++) {
        double given[SPACE_MAX_PARAMETERS];
        if (!partial_read(&experiment->space, item, given, error)) {
            return error_context(error, "search.initial.%d", position);
        }
    }
    const ModelType *type = experiment->type;
    return !type || !type->validate || type->validate(experiment, error);
}

bool experiment_check_search(const Experiment *experiment, Error *error) {
    if (experiment->space.count == 0 && !experiment_learns_space(experiment)) {
        return error_usage(error, "%s: space: a search needs at least one parameter",
                           experiment->source);
    }
    return experiment->goals.objective_count > 0 ||
           error_usage(error, "%s: objectives: a search needs at least one, such as %s",
                       experiment->source, "{\"loss\": \"minimize\"}");
}

static void warn_of_repeats(const Space *space, const cJSON *initial) {
    int count = cJSON_GetArraySize(initial);
    double *given = memory_new((size_t)count * space->count, sizeof(double));
    const cJSON *item = initial ? initial->child : NULL;
    for (int i = 0; item; item = item->next, i++) {
        Error checked_on_loading;
        partial_read(space, item, given + (size_t)i * space->count, &checked_on_loading);
        for (int j = 0; j < i; j++) {
            if (space_equal(space, given + (size_t)j * space->count,
                            given + (size_t)i * space->count)) {
                log_warning("search.initial.%d repeats search.initial.%d, and a search runs each "
                            "configuration once; `wfhps confirm` measures the noise",
                            i, j);
                free(given);
                return;
            }
        }
    }
    free(given);
}

// To scikit-learn, for one, 1 is one feature and 1.0 is all of them.
static void warn_of_integer_one(const Parameter *parameter) {
    bool has_integer = false, has_real = false;
    for (int i = 0; i < parameter->value_count; i++) {
        const cJSON *value = parameter->values[i];
        has_integer |= value->valuedouble == 1 && !value->valuestring;
        has_real |= value->valuedouble == 1 && value->valuestring;
    }
    if (has_integer && !has_real && parameter_is_real(parameter)) {
        log_warning("space.%s: the program gets 1 as an integer; write 1.0 for a real number",
                    parameter->name);
    }
}

void experiment_log_warnings(const Experiment *experiment) {
    if (!experiment_learns_space(experiment)) {
        warn_of_repeats(&experiment->space, experiment->search.initial);
    }
    if (experiment->type && experiment->type->log_warnings) {
        experiment->type->log_warnings(experiment);
    }
    for (int i = 0; experiment->type && experiment->type->command && i < experiment->space.count;
         i++) {
        warn_of_integer_one(&experiment->space.parameters[i]);
    }
}
