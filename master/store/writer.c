#include "master/store/writer.h"

#include "common/base/clock.h"
#include "common/base/text.h"
#include "master/store/spool.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// How long a transaction waits for readers to finish. Only one that has no spool to turn to, or may
// have to wait out another's rollback, waits long.
enum { READER_WAIT_MILLISECONDS = 20, OPENING_WAIT_MILLISECONDS = 30000 };

// After a transaction the file stays unlocked this many times as long, up to a limit.
static const double UNLOCKED_FACTOR = 30;
static const double MAX_UNLOCKED_SECONDS = 1;

struct StoreWriter {
    Database *database;
    EventApplier *applier; // NULL until the first transaction
    Spool spool;
    char *store_id; // NULL until a new store is created
    int64_t batch;  // the last one on disk
    bool behind, blocked;
    double next_transaction;
};

StoreWriter *writer_open(const char *path, FormatAge *age, Error *error) {
    // SQLite gives some relative names a meaning of their own, and follows links for its journal.
    char *file = realpath(path, NULL);
    if (!file) {
        error_set(error, ERROR_FAILURE, "cannot open the store %s: %s", path, strerror(errno));
        return NULL;
    }
    StoreWriter *writer = memory_new(1, sizeof *writer);
    writer->database = database_open(file, path);
    writer->spool = spool_make(file);
    free(file);
    sqlite3_busy_timeout(writer->database->handle, OPENING_WAIT_MILLISECONDS);
    if (!format_inspect(writer->database, age, error)) {
        writer_close(writer);
        return NULL;
    }
    return writer;
}

void writer_close(StoreWriter *writer) {
    if (!writer) {
        return;
    }
    if (writer->applier && !writer->behind) {
        spool_remove(&writer->spool);
        // Removes the empty journal.
        database_run(writer->database, "PRAGMA journal_mode = DELETE");
    }
    event_applier_close(writer->applier);
    database_close(writer->database);
    spool_free(&writer->spool);
    free(writer->store_id);
    free(writer);
}

void writer_continue(StoreWriter *writer, const char *store_id, int64_t batch) {
    writer->store_id = text_copy(store_id);
    writer->batch = batch;
    writer->behind = !spool_is_empty(&writer->spool);
}

// False if a reader is in the way. The lock is exclusive from the start, so that COMMIT cannot find
// one there once the work is done.
static bool begin(StoreWriter *writer) {
    Database *database = writer->database;
    if (!writer->applier) {
        // Unlike deleting the journal, truncating it is synced, and spares the file server a file.
        database_run(database, "PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = FULL");
    }
    if (writer->store_id) {
        sqlite3_busy_timeout(database->handle, READER_WAIT_MILLISECONDS);
    }
    database_run(database, "BEGIN EXCLUSIVE");
    writer->blocked = database->failure == SQLITE_BUSY && writer->store_id;
    if (writer->blocked) {
        database->failure = SQLITE_OK;
    }
    return !writer->blocked;
}

// Brings the tables up to the last batch on disk.
static bool catch_up(StoreWriter *writer, Error *error) {
    Database *database = writer->database;
    if (!writer->applier && !(writer->applier = event_applier_open(database, error))) {
        return false;
    }
    if (!writer->store_id) {
        writer->store_id = text_copy(event_applier_store_id(writer->applier));
    }
    if (writer->behind && !spool_replay(&writer->spool, writer->applier, error)) {
        return false;
    }
    double stored = database_number(database, "SELECT batch FROM _store");
    if (!database_check(database, error)) {
        return false;
    }
    return stored == (double)writer->batch ||
           error_fail(error,
                      "%s: another master has written to it, or its spool was deleted. Run the "
                      "same command again to resume",
                      database->name);
}

static cJSON *make_batch(const StoreWriter *writer, cJSON *events) {
    cJSON *batch = cJSON_CreateObject();
    cJSON_AddStringToObject(batch, "store", writer->store_id);
    cJSON_AddNumberToObject(batch, "batch", (double)(writer->batch + 1));
    cJSON_AddNumberToObject(batch, "at", clock_wall());
    cJSON_AddItemReferenceToObject(batch, "events", events);
    return batch;
}

static bool append_to_spool(StoreWriter *writer, cJSON *events, Error *error) {
    cJSON *batch = make_batch(writer, events);
    bool ok = spool_append(&writer->spool, batch, error);
    cJSON_Delete(batch);
    writer->behind = true;
    return ok;
}

static bool finish_transaction(StoreWriter *writer, cJSON *events, Error *error) {
    if (!catch_up(writer, error)) {
        // The spool may be all that holds earlier batches, or another master's.
        writer->behind = true;
        return false;
    }
    cJSON *batch = make_batch(writer, events);
    bool ok = event_apply_batch(writer->applier, batch, error);
    cJSON_Delete(batch);
    if (ok) {
        database_run(writer->database, "COMMIT");
        ok = database_check(writer->database, error);
    }
    if (!ok && writer->batch > 0) {
        // A disk too full for the tables may yet have room for this.
        Error ignored;
        append_to_spool(writer, events, &ignored);
    } else if (ok && writer->behind) {
        spool_clear(&writer->spool);
        writer->behind = false;
    }
    return ok;
}

bool writer_commit(StoreWriter *writer, cJSON *events, bool eagerly, Error *error) {
    double start = clock_monotonic();
    bool tries_tables = eagerly || start >= writer->next_transaction;
    bool ok = tries_tables && begin(writer) ? finish_transaction(writer, events, error)
                                            : append_to_spool(writer, events, error);
    if (tries_tables) {
        double end = clock_monotonic();
        writer->next_transaction =
            end + fmin(UNLOCKED_FACTOR * (end - start), MAX_UNLOCKED_SECONDS);
    }
    writer->batch += ok;
    cJSON_Delete(events);
    return ok;
}

bool writer_is_behind(const StoreWriter *writer) {
    return writer->behind;
}

bool writer_is_blocked(const StoreWriter *writer) {
    return writer->blocked;
}

double writer_next_transaction(const StoreWriter *writer) {
    return writer->next_transaction;
}
