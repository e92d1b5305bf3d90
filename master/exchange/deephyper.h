// Writes DeepHyper's results.csv. Its objectives have no names and are always maximised,
// and a trial without a result has text that starts with F in their place.
#pragma once

#include "master/results/trial_set.h"

// DeepHyper knows neither pruning nor constraints. Such trials are written as failures of these
// kinds, so that it picks the same best trials, and their values are kept in the m: columns.
#define DEEPHYPER_PRUNED "F_pruned"
#define DEEPHYPER_INFEASIBLE "F_infeasible"

void deephyper_write(const TrialSet *set, FILE *out);
