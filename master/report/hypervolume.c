#include "master/report/hypervolume.h"

#include "common/statistics/pareto.h"

#include <stdlib.h>

enum { MAX_OBJECTIVES = 4, POINTS = 100 };

// By the number of objectives.
static const int max_front[MAX_OBJECTIVES + 1] = {0, 0, 3000, 1000, 300};

typedef struct {
    double best[MAX_OBJECTIVES], span[MAX_OBJECTIVES];
} Scaling;

// The reference lies a little beyond both the whole front and the median trial.
static Scaling choose_scaling(const TrialSet *set) {
    const Goals *goals = &set->experiment->goals;
    Scaling scaling = {0};
    for (int objective = 0; objective < goals->objective_count; objective++) {
        int count;
        int *ranked = trial_set_rank(set, objective, &count);
        int poor = count - 1;
        while (poor > count / 2 && !set->trials[ranked[poor]].on_front) {
            poor--;
        }
        if (count > 0) {
            double best = goals_loss(goals, set->trials[ranked[0]].outcomes, objective);
            double span = goals_loss(goals, set->trials[ranked[poor]].outcomes, objective) - best;
            scaling.best[objective] = best;
            scaling.span[objective] = span > 0 ? 1.1 * span : 1;
        }
        free(ranked);
    }
    return scaling;
}

cJSON *hypervolume_trace(const TrialSet *set) {
    static const double reference[MAX_OBJECTIVES] = {1, 1, 1, 1};
    const Goals *goals = &set->experiment->goals;
    int dimension = goals->objective_count;
    cJSON *trace = memory_check(cJSON_CreateArray());
    if (dimension < 2 || dimension > MAX_OBJECTIVES) {
        return trace;
    }
    Scaling scaling = choose_scaling(set);
    double *front = memory_new((size_t)(max_front[dimension] + 1) * dimension, sizeof(double));
    int size = 0;
    for (int i = 0; i < set->attempt_count && size <= max_front[dimension]; i++) {
        const StoredAttempt *attempt = &set->attempts[i];
        const TrialRecord *trial = trial_set_find(set, attempt->trial);
        if (attempt->state == TRIAL_COMPLETE && trial && trial->eligible) {
            double point[MAX_OBJECTIVES];
            for (int j = 0; j < dimension; j++) {
                point[j] =
                    (goals_loss(goals, trial->outcomes, j) - scaling.best[j]) / scaling.span[j];
            }
            size = pareto_insert(front, size, point, dimension);
        }
        if (size > 0 && (set->attempt_count - 1 - i) % (1 + set->attempt_count / POINTS) == 0) {
            double point[] = {attempt->end, pareto_hypervolume(front, size, dimension, reference)};
            cJSON_AddItemToArray(trace, cJSON_CreateDoubleArray(point, 2));
        }
    }
    free(front);
    while (size > max_front[dimension] && trace->child) {
        cJSON_DeleteItemFromArray(trace, 0);
    }
    return trace;
}
