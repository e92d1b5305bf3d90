// Keeps the Gaussian processes' hyperparameters up to date. They are refitted at fixed counts of
// finished trials, ever further apart, since they change ever less.
#pragma once

#include "surrogate/gp/fit.h"
#include "surrogate/sampler/targets.h"

typedef struct RefitSchedule RefitSchedule;

// Borrows the archive, and from then on is the one to update it.
ALLOCATES RefitSchedule *refit_create(Archive *archive);
void refit_free(RefitSchedule *refit);

// Fits in full and from the priors, so that the result depends on nothing but the history.
void refit_update_exactly(RefitSchedule *refit, const History *history, int rows);
// Goes on from the last values for at most `steps` steps. False if there was nothing to do.
bool refit_update_briefly(RefitSchedule *refit, const History *history, int rows, int steps);

const Hypers *refit_hypers(const RefitSchedule *refit, int target);

// Takes steps of the fits that are under way, which refit_hypers shows only after the next update.
void refit_work_ahead(RefitSchedule *refit, int steps);
