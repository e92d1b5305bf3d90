// Puts batches of events on disk, in three stages. A batch is written to the spool at once, and
// from then on survives a kill. Syncing makes it survive a power cut, and only then do readers see
// it. Folding moves it to the tables, when no reader is in the way and the last transaction was not
// just now, so that the file is seldom locked against a plain sqlite3 shell, which does not wait.
// A thread can do the last two, so that a slow disk holds up no worker.
//
// The journal is always a rollback journal: WAL needs shared memory, so it fails across hosts.
#pragma once

#include "master/store/format.h"
#include "master/store/store.h"

#include <stdint.h>
#include <sys/types.h>

typedef struct StoreWriter StoreWriter;

// Where the batches go on from. The texts are copied.
typedef struct {
    const char *store_id; // NULL for a store that is yet to be created
    int64_t batch;        // the last one, counting those in the spool
    off_t spool_end;
    const char *run_id, *previous_run_id; // see event_apply.h; either may be empty
} WriterStart;

typedef struct {
    int64_t written, synced; // batches
    bool is_behind;          // some are not in the tables
    bool failed;
    // As of the last batch that is synced, and the last that a plain sqlite3 shell can see, unless
    // a reader is keeping it in the spool.
    StoreTally synced_tally, visible_tally;
} WriterProgress;

// `lock` is from lock_take. Writes nothing yet.
StoreWriter *writer_open(const char *path, int lock, FormatAge *age, Error *error);
void writer_start(StoreWriter *writer, const WriterStart *start);
void writer_close(StoreWriter *writer);

// Takes ownership of `events`, an array that may be empty. `tally` is as it stands after them. A
// failure of this or of the thread is reported by each later call of the two below.
// `heartbeat` is the time on the events' clock, or NaN outside a run.
void writer_append(StoreWriter *writer, cJSON *events, double heartbeat, const StoreTally *tally);
// Syncs, and folds if that is due and there is no thread to do it. `eagerly` folds however recent
// the last transaction was.
bool writer_flush(StoreWriter *writer, bool eagerly, Error *error);
bool writer_flush_in_background(StoreWriter *writer, Error *error);

// Stops all writing, for this reason.
void writer_fail(StoreWriter *writer, const Error *reason);

WriterProgress writer_progress(StoreWriter *writer);
