// Puts batches of events on disk. They go to the tables when a reader is not in the way and the
// last transaction was not just now, and otherwise to the spool. So every batch is durable at once,
// while the file is seldom locked against a plain sqlite3 shell, which does not wait.
//
// The journal is always a rollback journal: WAL needs shared memory, so it fails across hosts.
#pragma once

#include "master/store/format.h"

#include <stdint.h>

typedef struct Writer Writer;

// The caller holds the claim. Writes nothing yet.
Writer *writer_open(const char *path, FormatAge *age, Error *error);
void writer_close(Writer *writer);

// For a store that exists: continues after its last batch, counting those in the spool.
void writer_continue(Writer *writer, const char *store_id, int64_t batch);

// Takes ownership of `events`, an array that may be empty. `eagerly` tries the tables however
// recent the last transaction was. After a failure the writer can only be closed.
bool writer_commit(Writer *writer, cJSON *events, bool eagerly, Error *error);

// Whether there are batches in the spool.
bool writer_is_behind(const Writer *writer);
// Whether a reader was in the way of the last transaction.
bool writer_is_blocked(const Writer *writer);
// When a commit will next try the tables, on the monotonic clock.
double writer_next_transaction(const Writer *writer);
