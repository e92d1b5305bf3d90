// Follows the history for search.target and search.patience. Start from {0}.
#pragma once

#include "common/experiment/experiment.h"
#include "common/experiment/trial.h"

typedef struct {
    int target_trial;      // the first to reach search.target, or 0
    int since_improvement; // trials finished since the best result or the front last improved
    int read;              // of the history's finished trials
    double *front;         // rows of losses
    int front_count;
    size_t front_capacity;
} Convergence;

// Takes in the trials that have finished since the last call.
void convergence_update(Convergence *convergence, const Experiment *experiment,
                        const History *history);
// Leaves it zeroed, so that the next update reads the whole history.
void convergence_free(Convergence *convergence);
