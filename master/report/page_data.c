#include "master/report/page_data.h"

#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "master/report/advice.h"
#include "master/report/hypervolume.h"
#include "master/report/summary.h"

#include <math.h>
#include <stdlib.h>

// Curves are drawn for this many of the best trials, and about as many of the rest.
enum { BEST_CURVES = 100, CURVE_POINTS = 100, FAILURE_KINDS = 12 };

static void append_number(cJSON *array, double value) {
    cJSON_AddItemToArray(array, cJSON_CreateNumber(value));
}

static cJSON *append_array(cJSON *array) {
    cJSON *item = cJSON_CreateArray();
    cJSON_AddItemToArray(array, item);
    return item;
}

static cJSON *append_object(cJSON *array) {
    cJSON *item = cJSON_CreateObject();
    cJSON_AddItemToArray(array, item);
    return item;
}

// Takes ownership of `text`.
static void add_text(cJSON *object, const char *key, char *text) {
    cJSON_AddStringToObject(object, key, text);
    free(text);
}

static bool add_search(cJSON *data, Results *results, const TrialSet *set, Error *error) {
    const Experiment *experiment = set->experiment;
    const StoredRun *run = results_latest_run(results);
    cJSON_AddStringToObject(data, "name", experiment->name);
    cJSON_AddStringToObject(data, "version", WFHPS_VERSION);
    cJSON_AddStringToObject(data, "written", clock_format_time(clock_wall()).text);
    cJSON_AddStringToObject(data, "data", results_data(results)->description);
    cJSON_AddStringToObject(data, "state", run_state_names[run->state]);
    cJSON_AddStringToObject(data, "arguments",
                            experiment->arguments ? experiment->arguments : "EXPERIMENT");
    add_text(data, "store", text_shell_word(results_path(results)));
    cJSON_AddItemToObject(data, "model", cJSON_Duplicate(experiment->model, true));
    cJSON_AddItemToObject(data, "constraints",
                          cJSON_Duplicate(json_get(experiment->json, "constraints"), true));
    cJSON_AddNumberToObject(data, "workerUse", set->worker_use);
    cJSON_AddItemToObject(data, "metrics",
                          cJSON_CreateStringArray(set->metric_names, set->metric_count));
    char *summary;
    size_t length;
    FILE *out = text_stream(&summary, &length);
    bool ok = summary_print(results, out, ROWS_TABLE, error);
    fclose(out);
    add_text(data, "summary", summary);
    return ok;
}

static void add_parameters(cJSON *data, const Space *space) {
    cJSON *parameters = cJSON_AddArrayToObject(data, "parameters");
    for (int i = 0; i < space->count; i++) {
        const Parameter *parameter = &space->parameters[i];
        cJSON *item = append_object(parameters);
        cJSON_AddStringToObject(item, "name", parameter->name);
        cJSON_AddNumberToObject(item, "low", parameter->low);
        cJSON_AddNumberToObject(item, "high", parameter->high);
        cJSON_AddBoolToObject(item, "log", parameter->log);
        cJSON_AddBoolToObject(item, "real", parameter_is_real(parameter));
        cJSON_AddBoolToObject(item, "ordered", parameter->type != PARAMETER_CATEGORICAL);
        cJSON *values = parameter->value_count ? cJSON_AddArrayToObject(item, "values") : NULL;
        for (int j = 0; j < parameter->value_count; j++) {
            cJSON_AddItemToArray(values, cJSON_Duplicate(parameter->values[j], true));
        }
    }
}

// Rows are kept as text, which takes a fraction of a tree's memory. Takes ownership of `row`.
static void append_row(cJSON *rows, cJSON *row) {
    char *text = json_print(row);
    cJSON_AddItemToArray(rows, cJSON_CreateRaw(text));
    free(text);
    cJSON_Delete(row);
}

// [number, seed, state, worker, eligible, on the front, parameters, metrics, reason]
static void add_trials(cJSON *data, const TrialSet *set) {
    const Space *space = &set->experiment->space;
    cJSON *rows = cJSON_AddArrayToObject(data, "trials");
    for (int i = 0; i < set->count; i++) {
        const TrialRecord *trial = &set->trials[i];
        cJSON *row = cJSON_CreateArray();
        append_number(row, trial->number);
        append_number(row, trial_seed(set->experiment->seed, trial->number));
        cJSON_AddItemToArray(row, cJSON_CreateString(trial_state_names[trial->state]));
        append_number(row, trial->worker);
        append_number(row, trial->eligible);
        append_number(row, trial->on_front);
        cJSON *values = append_array(row);
        for (int j = 0; j < space->count; j++) {
            const cJSON *value = json_get(trial->parameters, space->parameters[j].name);
            cJSON_AddItemToArray(values, value ? cJSON_Duplicate(value, true) : cJSON_CreateNull());
        }
        cJSON_AddItemToArray(row, cJSON_CreateDoubleArray(trial->metrics, set->metric_count));
        if (trial->reason) {
            cJSON_AddItemToArray(row, cJSON_CreateString(trial->reason));
        }
        append_row(rows, row);
    }
}

// [trial, state, worker, start, end]
static void add_attempts(cJSON *data, const TrialSet *set) {
    cJSON *rows = cJSON_AddArrayToObject(data, "attempts");
    for (int i = 0; i < set->attempt_count; i++) {
        const StoredAttempt *attempt = &set->attempts[i];
        cJSON *row = cJSON_CreateArray();
        append_number(row, attempt->trial);
        cJSON_AddItemToArray(row, cJSON_CreateString(trial_state_names[attempt->state]));
        append_number(row, attempt->worker);
        append_number(row, round(attempt->start * 1e4) / 1e4);
        append_number(row, round(attempt->end * 1e4) / 1e4);
        append_row(rows, row);
    }
}

typedef struct {
    Results *results;
    const TrialSet *set;
    bool *wanted;  // by position
    cJSON *curves; // each is [trial, step, value, step, value, ...]
    cJSON *curve;  // the current trial's, or NULL if it is not wanted
    int number, last_step;
    double next_step;
} CurveCollector;

static void collect_step(void *context, int number, int step, double value) {
    CurveCollector *collector = context;
    if (number != collector->number) {
        const TrialRecord *trial = trial_set_find(collector->set, number);
        collector->number = number;
        collector->curve = NULL;
        if (trial && collector->wanted[trial - collector->set->trials]) {
            collector->curve = append_array(collector->curves);
            append_number(collector->curve, number);
            collector->next_step = step;
            collector->last_step = results_last_step(collector->results, number);
        }
    }
    if (collector->curve && (step >= collector->next_step || step == collector->last_step)) {
        append_number(collector->curve, step);
        append_number(collector->curve, value);
        collector->next_step = step + (double)collector->last_step / CURVE_POINTS;
    }
}

static void add_effects(cJSON *objective, const Space *space, const Importance *importance) {
    cJSON_AddNumberToObject(objective, "fit", importance->fit);
    cJSON_AddBoolToObject(objective, "reliable", importance_is_reliable(importance));
    cJSON *effects = cJSON_AddArrayToObject(objective, "effects");
    for (int i = 0; importance->effects && i < space->count; i++) {
        const Effect *effect = &importance->effects[i];
        cJSON *item = append_object(effects);
        cJSON_AddNumberToObject(item, "share", effect->share);
        cJSON *points = cJSON_AddArrayToObject(item, "points");
        for (int j = 0; j < effect->point_count; j++) {
            cJSON *point = append_array(points);
            cJSON_AddItemToArray(point,
                                 parameter_to_json(&space->parameters[i], effect->values[j]));
            append_number(point, effect->means[j]);
        }
    }
}

static bool add_objective(cJSON *item, Results *results, const TrialSet *set, int objective,
                          Error *error) {
    const Objective *goal = &set->experiment->goals.objectives[objective];
    int count;
    int *ranked = trial_set_rank(set, objective, &count);
    cJSON_AddStringToObject(item, "name", goal->metric);
    cJSON_AddBoolToObject(item, "maximize", goal->maximize);
    cJSON_AddNumberToObject(item, "baseline",
                            metrics_get(&results_data(results)->baseline, goal->metric));
    cJSON_AddNumberToObject(item, "best", count ? set->trials[ranked[0]].number : 0);

    CurveCollector collector = {.results = results,
                                .set = set,
                                .wanted = memory_new(set->count, sizeof(bool)),
                                .curves = cJSON_AddArrayToObject(item, "curves")};
    for (int i = 0; i < count && i < BEST_CURVES; i++) {
        collector.wanted[ranked[i]] = true;
    }
    for (int i = 0; i < set->count; i += 1 + set->count / (2 * BEST_CURVES)) {
        collector.wanted[i] = true;
    }
    bool ok = results_each_step(results, goal->metric, collect_step, &collector, error);
    free(collector.wanted);
    free(ranked);
    return ok;
}

static bool add_objectives(cJSON *data, Results *results, const TrialSet *set, Error *error) {
    int count = set->experiment->goals.objective_count;
    Importance importances[GOALS_MAX_OBJECTIVES] = {0};
    cJSON *objectives = cJSON_AddArrayToObject(data, "objectives");
    bool ok = true;
    for (int i = 0; ok && i < count; i++) {
        cJSON *item = append_object(objectives);
        ok = add_objective(item, results, set, i, error);
        Error too_few;
        if (!importance_compute(set, i, &importances[i], &too_few)) {
            cJSON_AddStringToObject(item, "unexplained", too_few.message);
        }
        add_effects(item, &set->experiment->space, &importances[i]);
    }
    cJSON_AddItemToObject(data, "advice", advice_gather(results, set, importances));
    for (int i = 0; i < count; i++) {
        free(importances[i].effects);
    }
    return ok;
}

static void add_failure(void *failures, const FailureKind *kind) {
    cJSON *item = append_object(failures);
    cJSON_AddStringToObject(item, "reason", kind->reason);
    cJSON_AddNumberToObject(item, "count", kind->count);
    cJSON_AddNumberToObject(item, "latest", kind->latest);
    cJSON_AddStringToObject(item, "log", kind->log);
}

cJSON *page_data_gather(Results *results, Error *error) {
    TrialSet set;
    cJSON *data = cJSON_CreateObject();
    bool ok = trial_set_load(&set, results, error) && add_search(data, results, &set, error) &&
              add_objectives(data, results, &set, error) &&
              results_each_failure_kind(results, FAILURE_KINDS, add_failure,
                                        cJSON_AddArrayToObject(data, "failures"), error);
    if (ok) {
        add_parameters(data, &set.experiment->space);
        add_trials(data, &set);
        add_attempts(data, &set);
        cJSON_AddItemToObject(data, "hypervolume", hypervolume_trace(&set));
    } else {
        cJSON_Delete(data);
    }
    trial_set_free(&set);
    return ok ? data : NULL;
}
