// Takes over the results of earlier searches: a store, either of Optuna's storages, or a table.
#pragma once

#include "common/experiment/experiment.h"
#include "common/experiment/trial.h"
#include "master/discovery/discovery.h"

// Adds the trials of each file of search.warm_start to `history`, as finished trials of number 0,
// and logs how many it took and why it left any out. Call it at every start, before store_open.
// `discovery` is NULL for a declared space. Failures are usage errors.
bool warm_start_read(const Experiment *experiment, History *history, Discovery *discovery,
                     Error *error);
