#include "master/report/page_data.h"

#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/experiment/value_text.h"
#include "master/confirm/contest_print.h"
#include "master/confirm/stored_contest.h"
#include "master/report/advice.h"
#include "master/report/hypervolume.h"
#include "master/report/summary.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

// Curves are drawn for up to this many of the best trials, and twice as many of the rest.
enum { BEST_CURVES = 100, CURVE_POINTS = 100, CURVE_BYTES = 25 * CURVE_POINTS, FAILURE_KINDS = 12 };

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

static void add_counts(cJSON *data, const TrialSet *set) {
    static const TrialState order[] = {TRIAL_COMPLETE, TRIAL_PRUNED, TRIAL_FAILED, TRIAL_RUNNING,
                                       TRIAL_INTERRUPTED};
    int by_state[TRIAL_FAILED + 1] = {0};
    int front = 0;
    for (int i = 0; i < set->count; i++) {
        by_state[set->trials[i].state]++;
        front += set->trials[i].on_front;
    }
    cJSON *counts = cJSON_AddObjectToObject(data, "counts");
    for (int i = 0; i < COUNT_OF(order); i++) {
        cJSON_AddNumberToObject(counts, trial_state_names[order[i]], by_state[order[i]]);
    }
    cJSON_AddNumberToObject(data, "trialCount", set->count);
    cJSON_AddNumberToObject(data, "frontCount", front);
    cJSON_AddNumberToObject(data, "workerCount", set->worker_count);
    cJSON_AddNumberToObject(data, "workerUse", set->worker_use);
    cJSON_AddNumberToObject(data, "duration",
                            set->attempt_count ? set->attempts[set->attempt_count - 1].end : 0);
}

// The page puts a trial's number after the command.
static void add_rerun(cJSON *data, const Results *results, const char *type) {
    static const char *const without_training[] = {"command", "python", "function", NULL};
    const char *arguments = results_experiment(results)->arguments;
    bool trains = text_find(without_training, type) < 0;
    char *store = text_shell_word(results_path(results));
    cJSON *rerun = cJSON_AddObjectToObject(data, "rerun");
    cJSON_AddStringToObject(rerun, "verb", trains ? "Train and test" : "On fresh seeds, confirm");
    add_text(rerun, "command",
             text_format(trains ? "wfhps train %s -o model.safetensors --from %s --trial "
                                : "wfhps confirm %s --store %s --trial ",
                         arguments ? arguments : "EXPERIMENT", store));
    free(store);
}

static bool add_search(cJSON *data, Results *results, const TrialSet *set, Error *error) {
    const Experiment *experiment = set->experiment;
    const char *type = cJSON_GetStringValue(json_get(experiment->model, "type"));
    cJSON_AddStringToObject(data, "name", experiment->name);
    cJSON_AddStringToObject(data, "store", results_path(results));
    cJSON_AddStringToObject(data, "model", type);
    cJSON_AddStringToObject(data, "data", results_data(results)->description);
    add_text(data, "fingerprint", text_format("%" PRIx64, results_data(results)->fingerprint));
    cJSON_AddStringToObject(data, "state", run_state_names[results_latest_run(results)->state]);
    cJSON_AddItemToObject(data, "constraints",
                          cJSON_Duplicate(json_get(experiment->json, "constraints"), true));
    cJSON_AddItemToObject(data, "metrics",
                          cJSON_CreateStringArray(set->metric_names, set->metric_count));
    add_rerun(data, results, type ? type : "");
    add_counts(data, set);
    char *summary;
    size_t length;
    FILE *out = text_stream(&summary, &length);
    bool ok = summary_print(results, out, ROWS_TABLE, error);
    fclose(out);
    add_text(data, "summary", summary);
    return ok;
}

static char *describe_conditions(const Space *space, const Parameter *parameter) {
    char *text;
    size_t length;
    FILE *out = text_stream(&text, &length);
    for (int i = 0; i < parameter->condition_count; i++) {
        const Condition *condition = &parameter->conditions[i];
        const Parameter *parent = &space->parameters[condition->parent];
        fprintf(out, "%s%s is ", i ? ", and " : "", parent->name);
        for (int j = 0; j < condition->allowed_count; j++) {
            cJSON *value = parameter_to_json(parent, condition->allowed[j]);
            char *word = value_argument(value);
            fprintf(out, "%s%s", j ? " or " : "", word);
            free(word);
            cJSON_Delete(value);
        }
    }
    fclose(out);
    return text;
}

static void add_space(cJSON *data, const Experiment *experiment) {
    static const char *const types[] = {"float", "int", "ordinal", "categorical"};
    const Space *space = &experiment->space;
    cJSON *parameters = cJSON_AddArrayToObject(data, "parameters");
    for (int i = 0; i < space->count; i++) {
        const Parameter *parameter = &space->parameters[i];
        cJSON *item = append_object(parameters);
        cJSON_AddStringToObject(item, "name", parameter->name);
        cJSON_AddStringToObject(item, "type", types[parameter->type]);
        cJSON_AddNumberToObject(item, "low", parameter->low);
        cJSON_AddNumberToObject(item, "high", parameter->high);
        cJSON_AddNumberToObject(item, "step", parameter->step);
        cJSON_AddBoolToObject(item, "log", parameter->log);
        add_text(item, "when", describe_conditions(space, parameter));
        cJSON *values = parameter->value_count ? cJSON_AddArrayToObject(item, "values") : NULL;
        for (int j = 0; j < parameter->value_count; j++) {
            cJSON_AddItemToArray(values, page_value(parameter, parameter->values[j]));
        }
    }
    const cJSON *rules = json_get(experiment->json, "rules");
    cJSON_AddItemToObject(data, "rules",
                          rules ? cJSON_Duplicate(rules, true) : cJSON_CreateArray());
}

static void add_confirmations(cJSON *data, const TrialSet *set, bool *shown) {
    Contest contest = stored_contest_read(set->results);
    for (int i = 0; i < contest.count; i++) {
        shown[trial_set_find(set, contest.contenders[i].trial) - set->trials] = true;
    }
    cJSON_AddItemToObject(data, "confirmations", contest_rows(&contest));
    char *mention = summary_of_confirmations(set->results);
    if (mention) {
        add_text(data, "confirmed", mention);
    }
    contest_free(&contest);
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
            cJSON *value = parameter_to_json(&space->parameters[i], effect->values[j]);
            cJSON_AddItemToArray(point, page_value(&space->parameters[i], value));
            cJSON_Delete(value);
            append_number(point, effect->means[j]);
        }
    }
}

// Sets `shown` for the trials whose curves it adds.
static bool add_objective(cJSON *item, const TrialSet *set, int objective, int best_curves,
                          bool *shown, Error *error) {
    Results *results = set->results;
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
    for (int i = 0; i < count && i < best_curves; i++) {
        collector.wanted[ranked[i]] = true;
    }
    for (int i = 0; i < set->count; i += 1 + set->count / (2 * best_curves)) {
        collector.wanted[i] = true;
    }
    bool ok = results_each_step(results, goal->metric, collect_step, &collector, error);
    for (int i = 0; i < set->count; i++) {
        shown[i] |= collector.wanted[i];
    }
    free(collector.wanted);
    free(ranked);
    return ok;
}

static bool add_objectives(cJSON *data, const TrialSet *set, size_t bytes, bool *shown,
                           Error *error) {
    int count = set->experiment->goals.objective_count;
    int best_curves = (int)fmin(BEST_CURVES, 1 + (double)bytes / (3 * CURVE_BYTES * count));
    Importance importances[GOALS_MAX_OBJECTIVES] = {0};
    cJSON *objectives = cJSON_AddArrayToObject(data, "objectives");
    bool ok = true;
    for (int i = 0; ok && i < count; i++) {
        cJSON *item = append_object(objectives);
        ok = add_objective(item, set, i, best_curves, shown, error);
        Error too_few;
        if (!importance_compute(set, i, &importances[i], &too_few)) {
            cJSON_AddStringToObject(item, "unexplained", too_few.message);
        }
        add_effects(item, &set->experiment->space, &importances[i]);
    }
    cJSON_AddItemToObject(data, "advice", advice_gather(set->results, set, importances));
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

cJSON *page_data_gather(Results *results, TrialCommandWriter *write_command, size_t bytes,
                        Error *error) {
    TrialSet set;
    cJSON *data = cJSON_CreateObject();
    bool ok = trial_set_load(&set, results, error);
    bool *shown = memory_new(set.count, sizeof(bool));
    ok = ok && add_search(data, results, &set, error) &&
         add_objectives(data, &set, bytes / 4, shown, error) &&
         results_each_failure_kind(results, FAILURE_KINDS, add_failure,
                                   cJSON_AddArrayToObject(data, "failures"), error);
    if (ok) {
        add_space(data, set.experiment);
        add_confirmations(data, &set, shown);
        page_trials_add(data, &set, write_command, bytes - bytes / 4, shown);
        cJSON_AddItemToObject(data, "hypervolume", hypervolume_trace(&set));
    } else {
        cJSON_Delete(data);
    }
    free(shown);
    trial_set_free(&set);
    return ok ? data : NULL;
}
