// The writing end of the spool (spool.h). Its caller keeps threads apart.
#pragma once

#include "common/base/error.h"
#include "common/base/memory.h"

#include <cJSON.h>
#include <stdio.h>
#include <sys/types.h>

typedef struct {
    const char *store_file; // borrowed
    char *path;
    int descriptor;  // -1 until the first append
    off_t end;       // where the next record goes
    off_t inherited; // the bytes that earlier masters wrote
    bool is_new;     // its name may not have reached the disk
} SpoolFile;

// Touches no file. Whatever it holds past `inherited` bytes is dropped at the first append.
SpoolFile spool_file_make(const char *store_file, off_t inherited);
void spool_file_free(SpoolFile *spool);

// Writes without syncing, which is enough to survive a kill.
bool spool_file_append(SpoolFile *spool, const cJSON *record, Error *error);
// May run beside an append, after the first.
bool spool_file_sync(SpoolFile *spool, Error *error);
// Whether its path still leads to it.
bool spool_file_is_in_place(const SpoolFile *spool);
// A stream over it, wherever it is. The caller closes it.
FILE *spool_file_read(const SpoolFile *spool, Error *error);

// Drops the first `length` bytes, whose batches the tables hold. No later one may be synced yet.
bool spool_file_drop(SpoolFile *spool, off_t length, Error *error);
// Only once the tables hold everything.
void spool_file_remove(SpoolFile *spool);
