// The steps that trials report: their curves in the history, and their count for search.steps.
// Neither is kept unless a pruner or that budget needs it.
#pragma once

#include "master/study/study.h"

// Returns whether the step reached a rung and reported every objective and constraint.
bool steps_record(Study *study, int position, int step, const Metrics *metrics);
bool steps_are_spent(const Study *study);

// Reads both from the store. Under `pruner: auto`, the unfinished trials become paused ones.
bool steps_restore(Study *study, const char *store_path, Error *error);
