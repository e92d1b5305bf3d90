// Counting finished trials and keeping the best.
#pragma once

#include "master/store/store.h"

// `outcomes` matters only for a complete trial, and is NULL for one that is excluded.
void tally_add(StoreTally *tally, const Goals *goals, int number, TrialState state,
               const double *outcomes);
