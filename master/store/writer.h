// Puts batches of events on disk. They go to the tables when a reader is not in the way and the
// last transaction was not just now, and otherwise to the spool. So every batch is durable at once,
// while the file is seldom locked against a plain sqlite3 shell, which does not wait.
//
// The journal is always a rollback journal: WAL needs shared memory, so it fails across hosts.
#pragma once

#include "master/store/format.h"

#include <stdint.h>

typedef struct StoreWriter StoreWriter;

// The caller holds the lock. Writes nothing yet.
StoreWriter *writer_open(const char *path, FormatAge *age, Error *error);
void writer_close(StoreWriter *writer);

// For a store that exists: continues after its last batch, counting those in the spool.
void writer_continue(StoreWriter *writer, const char *store_id, int64_t batch);

// Takes ownership of `events`, an array that may be empty. `eagerly` tries the tables however
// recent the last transaction was. After a failure the writer can only be closed.
bool writer_commit(StoreWriter *writer, cJSON *events, bool eagerly, Error *error);

// Whether there are batches in the spool.
bool writer_is_behind(const StoreWriter *writer);
// Whether a reader was in the way of the last transaction.
bool writer_is_blocked(const StoreWriter *writer);
// When a commit will next try the tables, on the monotonic clock.
double writer_next_transaction(const StoreWriter *writer);
