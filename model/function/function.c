#include "model/function/function.h"

#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/experiment/experiment.h"
#include "model/function/formulas.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int name;
    double sleep, noise;
    int steps;
} FunctionSettings;

static const Setting function_settings[] = {
    {SETTING(FunctionSettings, name, SETTING_CHOICE), .choices = formula_names,
     .flags = SETTING_REQUIRED | SETTING_FIXED,
     .help = "The function of the parameters x1, x2, ... to evaluate."},
    {SETTING(FunctionSettings, sleep, SETTING_DURATION), .high = 1e7, .flags = SETTING_NEUTRAL,
     .help = "How long a trial takes; 0 by default."},
    {SETTING(FunctionSettings, noise, SETTING_FLOAT), .high = 1e100,
     .help = "The standard deviation of Gaussian noise on each metric; 0 by default."},
    {SETTING(FunctionSettings, steps, SETTING_INT), .high = 1e6,
     .help = "The steps of a learning curve that falls towards the value; 0 by default."},
    {0},
};

static const char *const function_metrics[] = {"value", "f1", "f2", NULL};

typedef struct {
    char text[16];
} InputName;

static InputName input_name(int input) {
    InputName name;
    snprintf(name.text, sizeof name.text, "x%d", input + 1);
    return name;
}

// Leaves out the other keys, which are the function's inputs.
static bool read_settings(const cJSON *json, FunctionSettings *settings, Error *error) {
    cJSON *own = memory_check(cJSON_CreateObject());
    for (const Setting *setting = function_settings; setting->name; setting++) {
        cJSON *value = json_get(json, setting->name);
        if (value) {
            cJSON_AddItemReferenceToObject(own, setting->name, value);
        }
    }
    *settings = (FunctionSettings){0};
    bool read = settings_read(function_settings, own, "model", settings, error);
    cJSON_Delete(own);
    return read;
}

static bool validate_inputs(const Space *space, int name, Error *error) {
    const Formula *formula = &formulas[name];
    int count = 0;
    for (int position; (position = space_find(space, input_name(count).text)) >= 0; count++) {
        const Parameter *parameter = &space->parameters[position];
        for (int i = 0; i < parameter->value_count; i++) {
            if (!cJSON_IsNumber(parameter->values[i])) {
                return error_usage(error, "space.%s: a function takes only numbers",
                                   parameter->name);
            }
        }
    }
    if (count < formula->min_inputs) {
        return error_usage(error, "space: %s needs the parameter %s", formula_names[name],
                           input_name(count).text);
    }
    if (count > formula->max_inputs) {
        return error_usage(error, "space.%s: %s takes only x1 to x%d", input_name(count - 1).text,
                           formula_names[name], formula->max_inputs);
    }
    return true;
}

static bool validate_metrics(const Goals *goals, int name, Error *error) {
    bool single = formulas[name].objective_count == 1;
    for (int outcome = 0; outcome < goals_outcome_count(goals); outcome++) {
        const char *metric = goals_outcome_metric(goals, outcome);
        if (strcmp(metric, "seconds") != 0 && (strcmp(metric, "value") == 0) != single) {
            return error_usage(error, "%s.%s: %s reports only %s",
                               outcome < goals->objective_count ? "objectives" : "constraints",
                               metric, formula_names[name], single ? "value" : "f1 and f2");
        }
    }
    return true;
}

static bool function_validate(const Experiment *experiment, Error *error) {
    FunctionSettings settings;
    return read_settings(experiment->model, &settings, error) &&
           validate_inputs(&experiment->space, settings.name, error) &&
           validate_metrics(&experiment->goals, settings.name, error);
}

static int function_count_steps(const Experiment *experiment, const cJSON *json) {
    (void)experiment;
    FunctionSettings settings;
    Error ignored;
    return read_settings(json, &settings, &ignored) ? settings.steps : 0;
}

// Inputs that `when` has made inactive count as 0.
static int read_inputs(const cJSON *json, int least, double *x) {
    int count = least;
    const cJSON *member;
    cJSON_ArrayForEach(member, json) {
        long number = member->string[0] == 'x' ? strtol(member->string + 1, NULL, 10) : 0;
        if (number >= 1 && number <= SPACE_MAX_PARAMETERS && cJSON_IsNumber(member) &&
            strcmp(member->string, input_name((int)number - 1).text) == 0) {
            x[number - 1] = member->valuedouble;
            count = number > count ? (int)number : count;
        }
    }
    return count;
}

static void sleep_fully(double seconds) {
    double end = clock_monotonic() + seconds;
    while (seconds > 0) {
        clock_sleep(seconds);
        seconds = end - clock_monotonic();
    }
}

static bool function_evaluate(void *model, const Evaluation *evaluation, Metrics *result,
                              Error *error) {
    (void)model;
    FunctionSettings settings;
    if (!read_settings(evaluation->settings, &settings, error)) {
        return false;
    }
    const Formula *formula = &formulas[settings.name];
    double x[SPACE_MAX_PARAMETERS] = {0};
    double value = formula->evaluate(x, read_inputs(evaluation->settings, formula->min_inputs, x));
    Rng rng = rng_make(evaluation->seed, 0);
    int steps = settings.steps > 0 ? settings.steps : 1;
    for (int step = 1; step <= steps; step++) {
        bool is_new = step > evaluation->earlier_steps;
        sleep_fully(is_new ? settings.sleep / steps : 0);
        double seen = value + (1.0 / step - 1.0 / steps) + settings.noise * rng_normal(&rng);
        if (formula->objective_count == 1) {
            metrics_set(result, "value", seen);
        } else {
            metrics_set(result, "f1", x[0] + settings.noise * rng_normal(&rng));
            metrics_set(result, "f2", seen);
        }
        if (is_new && settings.steps > 0 && evaluation->on_step &&
            !evaluation->on_step(evaluation->context, step, result)) {
            break;
        }
    }
    return true;
}

const ModelType function_model = {
    .name = "function",
    .settings = function_settings,
    .metrics = function_metrics,
    .takes_any_parameter = true,
    .validate = function_validate,
    .count_steps = function_count_steps,
    .evaluate = function_evaluate,
};
