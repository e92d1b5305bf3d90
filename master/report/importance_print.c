#include "master/report/importance.h"

#include "common/base/log.h"

#include <stdlib.h>

static int compare_shares(const void *a, const void *b, void *effects) {
    int left = *(const int *)a;
    int right = *(const int *)b;
    double difference = ((Effect *)effects)[right].share - ((Effect *)effects)[left].share;
    return difference != 0 ? (difference > 0) - (difference < 0) : left - right;
}

static void print_best_value(Rows *rows, const Parameter *parameter, const Effect *effect,
                             bool maximize) {
    int best = 0;
    for (int i = 1; i < effect->point_count; i++) {
        double gain = effect->means[i] - effect->means[best];
        best = (maximize ? gain > 0 : gain < 0) ? i : best;
    }
    cJSON *value = parameter_to_json(parameter, effect->values[best]);
    if (effect->point_count == 0 || effect->share == 0) {
        rows_text(rows, NULL);
    } else {
        rows_json(rows, value);
    }
    cJSON_Delete(value);
}

static void print_objective(Rows *rows, const Space *space, const Objective *objective,
                            const Importance *importance) {
    int order[SPACE_MAX_PARAMETERS];
    for (int i = 0; i < space->count; i++) {
        order[i] = i;
    }
    qsort_r(order, space->count, sizeof(int), compare_shares, importance->effects);
    for (int i = 0; i < space->count; i++) {
        const Effect *effect = &importance->effects[order[i]];
        rows_text(rows, objective->metric);
        rows_text(rows, space->parameters[order[i]].name);
        rows_number(rows, effect->share);
        print_best_value(rows, &space->parameters[order[i]], effect, objective->maximize);
    }
    if (!importance_is_reliable(importance)) {
        log_warning("the forest explains only %.0f%% of the variance of %s, so its importances say "
                    "little: there are too few trials, or they differ mostly by chance",
                    100 * importance->fit, objective->metric);
    }
}

bool importance_print(Results *results, FILE *out, RowFormat format, Error *error) {
    static const char *const columns[] = {"objective", "parameter", "importance", "best_near"};
    const Experiment *experiment = results_experiment(results);
    TrialSet set;
    bool ok = trial_set_load(&set, results, error);
    Rows *rows = NULL;
    for (int i = 0; ok && i < experiment->goals.objective_count; i++) {
        Importance importance;
        ok = importance_compute(&set, i, &importance, error);
        if (ok) {
            rows = rows ? rows : rows_open(out, format, columns, COUNT_OF(columns));
            print_objective(rows, &experiment->space, &experiment->goals.objectives[i],
                            &importance);
        }
        free(importance.effects);
    }
    if (rows) {
        rows_close(rows);
    }
    trial_set_free(&set);
    return ok;
}
