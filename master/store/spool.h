// STORE-spool: batches of events that are not yet in the tables. Appending takes no lock, so no
// reader can hold it up.
//
// Format 2 has one record (common/base/record_file.h) a line: a batch, with "spool": 2, or
// {"synced": N}, which says that the batches up to N have reached the disk. Format 1 had bare
// batches, each after a line break. A file may hold both.
#pragma once

#include "master/store/event_apply.h"

#include <stdio.h>
#include <sys/types.h>

enum { SPOOL_FORMAT = 2 };

// What a replay could not use.
typedef struct {
    int damaged_lines;
    int64_t missing_batches;
    int stray_results; // in batches of another store, or of another copy of this one
    off_t end;         // of all but a last line that a crash cut short
} SpoolFindings;

typedef struct {
    off_t start, end; // an `end` of 0 is the file's
    bool only_synced;
} SpoolPart;

// Beside the file that the path leads to. The caller frees it.
ALLOCATES char *spool_path(const char *store_path);

// Applies every sound batch that belongs next, also after a gap, and adds to `findings`.
bool spool_replay(FILE *spool, SpoolPart part, EventApplier *applier, SpoolFindings *findings,
                  Error *error);

// Of whichever stores, in the spool beside this one.
int spool_count_results(const char *store_path);

// A sentence without its full stop, for the caller to free, or NULL if all was well.
char *spool_describe_findings(const SpoolFindings *findings, const char *path);

// Copies the file to PATH.kept-N, with the first free N, and returns that for the caller to free.
char *spool_keep_copy(const char *path, Error *error);
