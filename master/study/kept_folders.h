// search.keep_folders: deletes the folder of each finished trial that is neither among the best few
// nor on the Pareto front.
#pragma once

#include "master/store/store.h"

typedef struct KeptFolders KeptFolders;

// NULL if every folder is to be kept, which the other functions accept. Borrows the experiment.
KeptFolders *kept_folders_create(const Experiment *experiment, const char *store_path);
void kept_folders_free(KeptFolders *kept);

// For after a change to the history's finished trials.
void kept_folders_reread(KeptFolders *kept);

// Goes through the history's newly finished trials, except for the last `unsaved`: a folder goes
// only for a result that is safely stored. A folder that cannot be deleted does not stop the
// others.
bool kept_folders_update(KeptFolders *kept, const History *history, int unsaved, Store *store,
                         Error *error);
