// Trials, and the history of them that samplers learn from.
#pragma once

#include "common/experiment/curve.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Stored by name, never by number.
typedef enum {
    TRIAL_RUNNING,
    TRIAL_INTERRUPTED,
    TRIAL_COMPLETE,
    TRIAL_PRUNED,
    TRIAL_FAILED,
} TrialState;

// By TrialState, NULL-terminated.
extern const char *const trial_state_names[];

bool trial_is_finished(TrialState state);

// Below 2^31, so that any library takes it as a seed.
uint32_t trial_seed(uint64_t experiment_seed, int number);

enum { TRIAL_MAX_REPEATS = 999 };

// The number under which `wfhps confirm` runs a trial again: 1000017003 for trial 17's third
// repeat. No trial has it, so a program finds no checkpoint under it. Its seed depends on the
// repeat alone.
int trial_confirmation_number(int trial, int repeat);

// What a trial has done before its present attempt. {0} for a new trial.
typedef struct {
    int count;                 // attempts that were started, however they ended
    bool has_steps;            // whether its curve has any
    int first_step, last_step; // of that curve
    double seconds;            // as its last step or interrupted result gave them
} EarlierAttempts;

typedef struct {
    int number; // from 1; 0 for a result taken over from an earlier search
    TrialState state;
    double *config; // see space.h
    // The measures: the outcomes of goals.h, and after them the cost. They are a pruned trial's
    // last report, and NaN until it has finished, if it failed, or where unknown.
    double *outcomes;
    Curve *curves; // by measure; NULL until a step is recorded
    int last_step;
} Trial;

// Only grows, and a finished trial never changes, so a reader may remember how far it has read
// `trials` and `finished` and look only at what is new. See history_set_listed for the exception.
typedef struct {
    int parameter_count, outcome_count;
    Trial *trials;
    int count;
    int *finished; // positions in `trials`, in the order that they finished
    int finished_count;
    int *pending; // positions of the running and interrupted trials, in no order
    int pending_count;
    int partial_count;  // of the pending trials: those with curves
    long rungs_reached; // by all curves together
    // Whether trials are stopped for what their curves predict, rather than for their early rank.
    bool prunes_by_forecast;
    bool may_explore; // under such pruning: whether the budget has room for long shots
    size_t trial_capacity, finished_capacity, pending_capacity;
} History;

History history_make(int parameter_count, int outcome_count);
void history_free(History *history);

// Adds a running trial with a copy of `config`, and returns its position.
int history_start(History *history, int number, const double *config);
// Returns whether the measure's curve reached a new rung.
bool history_record(History *history, int position, int measure, int step, double value);
void history_set_cost(History *history, int position, double cost);
// `outcomes` is copied, and may be NULL for a failed trial. One that was pruned without a value
// counts as failed here: it has only shown where not to go.
void history_finish(History *history, int position, TrialState state, const double *outcomes);
// Takes a finished trial out of `finished`, so that nothing is learned from it though it still
// counts as tried, or puts it back. Every reader must then start afresh.
void history_set_listed(History *history, int position, bool listed);
