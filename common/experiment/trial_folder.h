// The folders of trials, beside the store: STORE-trials/GROUP/NUMBER. A group holds a thousand
// numbers and is named by its first, as in mine.db-trials/2000/2417.
#pragma once

#include "common/base/error.h"
#include "common/base/memory.h"

// In a trial's folder: all that its attempts have printed, growing while it runs. It appears within
// a second of the first output, and goes if the store has it whole and the folder has nothing else.
#define TRIAL_LOG_NAME "wfhps.log"
// All that a built-in model keeps there: its checkpoint, and the next one while that is written.
#define TRIAL_CHECKPOINT_NAME "wfhps.checkpoint"
#define TRIAL_CHECKPOINT_DRAFT_NAME "wfhps.checkpoint.partial"

// Absolute paths, for the caller to free. None of them need exist.
ALLOCATES char *trial_folder_root(const char *store_path);
ALLOCATES char *trial_folder_path(const char *store_path, int trial);
ALLOCATES char *trial_folder_log_path(const char *store_path, int trial);

// Renames a folder, or the root, to PATH.old-N with the first free N, so that a new trial or store
// finds nothing of another's. An empty one is removed, and a missing one is no error.
bool trial_folder_set_aside(const char *path, Error *error);

// Deletes a folder with all that it holds, following no link. A missing one is no error.
bool trial_folder_delete(const char *path, Error *error);

// Removes a built-in model's checkpoint, and then the folder if it is empty.
void trial_folder_remove_checkpoint(const char *path);

// Removes the groups that are empty, and then the root if it is.
void trial_folder_remove_empty_groups(const char *store_path);
