// Takes over the results of earlier searches: DeepHyper's results.csv, Optuna's journal, or a
// store.
#pragma once

#include "common/experiment/experiment.h"
#include "common/experiment/trial.h"

// Adds the trials of each file of search.warm_start to `history`, as finished trials of number 0,
// and logs how many it took and why it left any out. Call it at every start, before store_open.
// Failures are usage errors.
bool warm_start_read(const Experiment *experiment, History *history, Error *error);
