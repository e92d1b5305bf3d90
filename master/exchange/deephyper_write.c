#include "master/exchange/deephyper.h"

#include "common/base/json.h"
#include "common/base/text.h"

#include <math.h>
#include <stdlib.h>

static Rows *open_rows(const TrialSet *set, FILE *out) {
    static const char *const own[] = {"job_id", "job_status", "m:timestamp_submit",
                                      "m:timestamp_gather"};
    const Space *space = &set->experiment->space;
    int objectives = set->experiment->goals.objective_count;
    char **names = memory_new(space->count + objectives + COUNT_OF(own) + set->metric_count + 1,
                              sizeof(char *));
    int count = 0;
    for (int i = 0; i < space->count; i++) {
        names[count++] = text_format("p:%s", space->parameters[i].name);
    }
    for (int i = 0; i < objectives; i++) {
        names[count++] = objectives > 1 ? text_format("objective_%d", i) : text_copy("objective");
    }
    for (int i = 0; i < COUNT_OF(own); i++) {
        names[count++] = text_copy(own[i]);
    }
    for (int i = 0; i < set->metric_count; i++) {
        names[count++] = text_format("m:%s", set->metric_names[i]);
    }
    if (objectives > 1) {
        names[count++] = text_copy("pareto_efficient");
    }
    Rows *rows = rows_open(out, ROWS_CSV, (const char *const *)names, count);
    for (int i = 0; i < count; i++) {
        free(names[i]);
    }
    free(names);
    return rows;
}

// DeepHyper takes an objective that pandas reads as an integer for a failure.
static void write_float(Rows *rows, double value) {
    rows_text(rows, text_real(value).text);
}

static void write_bool(Rows *rows, bool value) {
    rows_text(rows, value ? "True" : "False");
}

static void write_parameter(Rows *rows, const Parameter *parameter, const cJSON *value) {
    // DeepHyper gives an inactive parameter its lowest value or first choice.
    cJSON *lowest = parameter_to_json(parameter, parameter->low);
    value = value ? value : lowest;
    if (cJSON_IsBool(value)) {
        write_bool(rows, cJSON_IsTrue(value));
    } else if (cJSON_IsString(value)) {
        rows_text(rows, value->valuestring);
    } else if (cJSON_IsNull(value)) {
        rows_text(rows, NULL); // as pandas writes None
    } else {
        rows_json(rows, value);
    }
    cJSON_Delete(lowest);
}

static void write_trial(Rows *rows, const TrialSet *set, const TrialRecord *trial, double origin) {
    const Space *space = &set->experiment->space;
    const Goals *goals = &set->experiment->goals;
    for (int i = 0; i < space->count; i++) {
        write_parameter(rows, &space->parameters[i],
                        json_get(trial->parameters, space->parameters[i].name));
    }
    static const char *const failures[] = {[TRIAL_COMPLETE] = DEEPHYPER_INFEASIBLE,
                                           [TRIAL_PRUNED] = DEEPHYPER_PRUNED,
                                           [TRIAL_FAILED] = "F_failed"};
    for (int i = 0; i < goals->objective_count; i++) {
        if (trial->eligible) {
            write_float(rows, 0 - goals_loss(goals, trial->outcomes, i));
        } else {
            rows_text(rows, failures[trial->state]);
        }
    }
    rows_integer(rows, trial->number);
    rows_text(rows, "DONE");
    write_float(rows, trial->started - origin);
    write_float(rows, trial->finished - origin);
    for (int i = 0; i < set->metric_count; i++) {
        rows_number(rows, trial->metrics[i]);
    }
    if (goals->objective_count > 1) {
        write_bool(rows, trial->on_front);
    }
}

void deephyper_write(const TrialSet *set, FILE *out) {
    double origin = INFINITY;
    for (int i = 0; i < set->count; i++) {
        origin = fmin(origin, set->trials[i].started);
    }
    Rows *rows = open_rows(set, out);
    for (int i = 0; i < set->count; i++) {
        if (trial_is_exported(&set->trials[i])) {
            write_trial(rows, set, &set->trials[i], origin);
        }
    }
    rows_close(rows);
}
