// A whole search in memory, for reports and exports.
#pragma once

#include "master/results/results.h"

typedef struct {
    int number;
    TrialState state; // never TRIAL_RUNNING once the master is gone
    int worker;
    double started, finished; // as in StoredTrial
    cJSON *parameters;
    char *reason;
    double *metrics;  // by the set's metric_names; NaN where missing
    double *outcomes; // see goals.h
    bool excluded;
    bool eligible; // complete, feasible and not excluded
    bool on_front;
} TrialRecord;

// A stretch that a worker spent on a trial. Times are seconds of searching, which leave out the
// gaps between runs.
typedef struct {
    int trial, worker;
    TrialState state;
    double start, end;
} StoredAttempt;

typedef struct {
    Results *results; // borrowed
    const Experiment *experiment;
    const char **metric_names; // "seconds" first
    int metric_count;
    TrialRecord *trials; // by number
    int count;
    StoredAttempt *attempts; // by end
    int attempt_count;
    int worker_count;
    double worker_use; // the share of workers' time spent on trials, or NaN
    size_t trial_capacity, attempt_capacity;
} TrialSet;

// Borrows from `results`. Free the set even after a failure.
bool trial_set_load(TrialSet *set, Results *results, Error *error);
void trial_set_free(TrialSet *set);

// NULL if there is no such trial.
const TrialRecord *trial_set_find(const TrialSet *set, int number);

// The positions of the eligible trials, best first by one objective, in the order of the view
// `best` among equals. The caller frees them.
ALLOCATES int *trial_set_rank(const TrialSet *set, int objective, int *count);

// A peer has no way to keep an excluded trial out of its best and its surrogate.
static inline bool trial_is_exported(const TrialRecord *trial) {
    return trial_is_finished(trial->state) && !trial->excluded;
}
