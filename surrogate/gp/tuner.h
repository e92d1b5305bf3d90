// Keeps the Gaussian processes' hyperparameters up to date. They are refitted at fixed counts of
// finished trials, ever further apart, since they change ever less.
#pragma once

#include "surrogate/gp/fit.h"
#include "surrogate/sampler/targets.h"

typedef struct Tuner Tuner;

// Borrows the archive, and from then on is the one to update it.
ALLOCATES Tuner *tuner_create(Archive *archive);
void tuner_free(Tuner *tuner);

// Fits in full and from the priors, so that the result depends on nothing but the history.
void tuner_update_exactly(Tuner *tuner, const History *history, int rows);
// Goes on from the last values for at most `steps` steps. False if there was nothing to do.
bool tuner_update_briefly(Tuner *tuner, const History *history, int rows, int steps);

const Hypers *tuner_hypers(const Tuner *tuner, int target);
