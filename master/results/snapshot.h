// Opens a consistent, read-only view of a store.
#pragma once

#include "master/store/spool.h"

typedef struct {
    Database *database; // NULL after a failure
    SpoolFindings spool;
    bool master_is_stalled; // in the middle of a commit, which the view leaves out
} Snapshot;

// The store in a read transaction, with its format upgraded, its spool applied and an unfinished
// commit rolled back, all in memory. `only_synced` keeps the view to what is on disk.
Snapshot snapshot_open(const char *path, bool only_synced, Error *error);
