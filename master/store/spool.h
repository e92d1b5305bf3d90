// STORE-spool: batches of events, one a line, that are safe on disk but not yet in the tables.
// Appending takes one sync and no lock, so no reader can hold it up.
#pragma once

#include "master/store/event_apply.h"

typedef struct {
    char *path;
    int descriptor; // -1 until the first append
} Spool;

// Touches no file.
Spool spool_make(const char *store_file);
void spool_free(Spool *spool);

bool spool_is_empty(const Spool *spool);
bool spool_append(Spool *spool, const cJSON *batch, Error *error);
// Skips a line that a crash cut short, and the batches that the tables already hold.
bool spool_replay(const Spool *spool, EventApplier *applier, Error *error);

// Call these only once its batches are committed. Clearing keeps the file, for the next append.
void spool_clear(Spool *spool);
void spool_remove(Spool *spool);
