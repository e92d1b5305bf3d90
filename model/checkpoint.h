// The checkpoint of a built-in model's trial: what it has reported, and the state of its training.
// A model lists its state once, in a function that serves for both saving and restoring.
//
// The file is a header (magic, format version, identity, sizes, checksum), the reports, and the
// state as it lies in memory. Only the build that wrote it can read it, so the identity must cover
// the build, along with all else that the results depend on.
#pragma once

#include "common/base/error.h"
#include "common/base/memory.h"

#include <stdint.h>

typedef struct Checkpoint Checkpoint;

// For a model.

// Passes all that training changes to checkpoint_transfer, in a fixed order.
typedef void StateTransfer(void *training, Checkpoint *checkpoint);

// Gives a new training the saved state, and returns the step that it follows; 0 if there is none.
// From then on, any call of the evaluation's on_step may save the training. NULL is allowed.
int checkpoint_restore(Checkpoint *checkpoint, StateTransfer *transfer, void *training);

// Copies the bytes into the checkpoint while it is saved, and out of it while it is restored.
void checkpoint_transfer(Checkpoint *checkpoint, void *bytes, size_t size);
#define CHECKPOINT_VALUE(checkpoint, value) checkpoint_transfer(checkpoint, &(value), sizeof(value))

// For the evaluation's owner.

// Holds nothing until it is loaded or given reports.
ALLOCATES Checkpoint *checkpoint_create(const char *folder, uint64_t identity);
void checkpoint_free(Checkpoint *checkpoint);
// False, changing nothing, if the file is missing or damaged, or has another version or identity.
bool checkpoint_load(Checkpoint *checkpoint);

// Takes one line for each step, and then one for the result.
void checkpoint_add_report(Checkpoint *checkpoint, const char *line);
// The lines that follow the first `skipped`.
const char *checkpoint_reports(const Checkpoint *checkpoint, int skipped);
// Whether the last of them is the result, so that nothing is left to train.
bool checkpoint_has_result(const Checkpoint *checkpoint);

// Call the first within on_step, and the second once the result has been added. Both do nothing
// for a model that has not called checkpoint_restore.
bool checkpoint_save_training(Checkpoint *checkpoint, Error *error);
bool checkpoint_save_result(Checkpoint *checkpoint, Error *error);
