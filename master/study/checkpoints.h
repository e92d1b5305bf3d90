// Removes the checkpoints of a built-in model's trials once they have finished.
#pragma once

#include "common/experiment/experiment.h"
#include "common/experiment/trial.h"

typedef struct CheckpointCleaner CheckpointCleaner;

// NULL if the model saves none or there is no store, which the other functions accept.
CheckpointCleaner *checkpoint_cleaner_create(const Experiment *experiment, const char *store_path,
                                             const History *history);
// Of the trials that have finished since the last call.
void checkpoint_cleaner_update(CheckpointCleaner *cleaner, const History *history);
// Removes all but those of the pending trials, such as one that a stopped trial saved late or that
// an earlier run left, and frees the cleaner.
void checkpoint_cleaner_finish(CheckpointCleaner *cleaner, const History *history);
