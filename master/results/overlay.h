// Opens an SQLite file so that whatever is written to it or its journal stays in memory, over the
// pages on disk. A reader can so upgrade a store, apply its spool or roll back an unfinished
// commit, at a cost that follows the pages touched, and with no right to write.
#pragma once

#include "common/table/database.h"

#include <stdint.h>

typedef enum {
    OVERLAY_LOCKED, // holds a reader's lock during a transaction, as usual
    // For a file whose writer has stalled with the lock. Reading fails with SQLITE_IOERR_DATA as
    // soon as the file or its journal changes.
    OVERLAY_UNLOCKED,
} OverlayLocking;

// The changes last until the end of the transaction. `file` is an absolute path without links.
ALLOCATES Database *overlay_open(const char *file, const char *name, OverlayLocking locking);

// Changes whenever the file or its journal does.
uint64_t overlay_file_state(const char *file);
