// What a search takes over from its store, and which changes to the experiment it allows.
#pragma once

#include "master/results/results.h"

typedef struct {
    StoreTally tally;
    int last_number;
    // Free again, in order: those of unfinished trials that the space no longer allows.
    int *free_numbers;
    int free_count;
    size_t free_capacity;
    // The experiment is not comparable, but only failures are stored, which now say nothing.
    bool outdates_failures;
} Resumption;

// Fills the zeroed `resumption`, whose free_numbers the caller frees, and adds to `history`.
bool resume_load(Results *results, const Experiment *experiment, const DataSummary *data,
                 History *history, Resumption *resumption, Error *error);

// Adds a finished trial to `history`, unless it does not fit the experiment; the error says why.
// Numbers outside their range do fit: they still inform the surrogate.
bool resume_adopt(const Experiment *experiment, History *history, const StoredTrial *trial,
                  Error *error);
