// How long the latest complete trials took. Start from {0}.
#pragma once

#include "common/base/error.h"
#include "common/experiment/trial.h"

enum { DURATIONS_KEPT = 31 };

typedef struct {
    double seconds[DURATIONS_KEPT]; // a ring
    long added;
    double median; // 0 until one is added
} Durations;

void durations_add(Durations *durations, double seconds);
// Adds those of the history's latest complete trials, from their store.
bool durations_restore(Durations *durations, const char *store_path, const History *history,
                       Error *error);
