// A search without a master: a sampler, its history, and a function of configurations.
#pragma once

#include "surrogate/sampler/sampler.h"
#include "tests/support/testing.h"

typedef TrialState TrialFunction(const double *config, double *outcomes);

typedef struct {
    Experiment *experiment;
    Sampler *sampler;
    History history;
    TrialFunction *function;
} Trials;

// `json` is an experiment, as for test_experiment.
Trials trials_make(SurrogateKind kind, const char *json, TrialFunction *function);
void trials_free(Trials *trials);

// Replaces the sampler by a new one, as resuming does.
void trials_resume(Trials *trials);
// Starts a proposed trial, after checking that the space allows it and that it is new. False if
// the space is used up.
bool trials_start(Trials *trials, int waiting);
// Finishes the oldest running trial.
void trials_finish(Trials *trials);
// Runs so many trials, one at a time.
void trials_run(Trials *trials, int count);
// Adds a finished trial that the sampler did not propose.
void trials_add(Trials *trials, const double *config);

// The lowest loss of a complete, feasible trial, from the position `first` on.
double trials_best(const Trials *trials, int first);
int trials_count_state(const Trials *trials, int first, TrialState state);
