#include "master/study/convergence.h"

#include "common/base/json.h"
#include "common/statistics/pareto.h"

#include <stdlib.h>

static bool reaches_target(const Experiment *experiment, const double *outcomes) {
    const Goals *goals = &experiment->goals;
    for (int i = 0; i < goals->objective_count; i++) {
        const cJSON *target = json_get(experiment->search.target, goals->objectives[i].metric);
        if (target != NULL && (goals->objectives[i].maximize ? outcomes[i] < target->valuedouble
                                                             : outcomes[i] > target->valuedouble)) {
            return false;
        }
    }
    return experiment->search.target != NULL;
}

static bool improves_front(Convergence *convergence, const Goals *goals, const double *outcomes) {
    int dimension = goals->objective_count;
    double losses[GOALS_MAX_OBJECTIVES];
    for (int i = 0; i < dimension; i++) {
        losses[i] = goals_loss(goals, outcomes, i);
    }
    for (int i = 0; i < convergence->front_count; i++) {
        if (pareto_covers(convergence->front + i * dimension, losses, dimension)) {
            return false;
        }
    }
    convergence->front = memory_reserve(convergence->front, &convergence->front_capacity,
                                        convergence->front_count + 1, dimension * sizeof(double));
    convergence->front_count =
        pareto_insert(convergence->front, convergence->front_count, losses, dimension);
    return true;
}

void convergence_update(Convergence *convergence, const Experiment *experiment,
                        const History *history) {
    const Goals *goals = &experiment->goals;
    for (; convergence->read < history->finished_count; convergence->read++) {
        const Trial *trial = &history->trials[history->finished[convergence->read]];
        // A result taken over from another search may come from other data.
        if (trial->number == 0) {
            continue;
        }
        bool counts = trial->state == TRIAL_COMPLETE && goals_feasible(goals, trial->outcomes);
        if (counts && convergence->target_trial == 0 &&
            reaches_target(experiment, trial->outcomes)) {
            convergence->target_trial = trial->number;
        }
        if (counts && experiment->search.patience > 0 &&
            improves_front(convergence, goals, trial->outcomes)) {
            convergence->since_improvement = 0;
        } else if (convergence->front_count > 0) {
            convergence->since_improvement++;
        }
    }
}

void convergence_free(Convergence *convergence) {
    free(convergence->front);
    *convergence = (Convergence){0};
}
