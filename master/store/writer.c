#include "master/store/writer.h"

#include "common/base/clock.h"
#include "common/base/text.h"
#include "master/store/lock.h"
#include "master/store/spool.h"
#include "master/store/spool_file.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// How long a transaction waits for readers to finish. Only one that has no spool to turn to, or may
// have to wait out another's rollback, waits long.
enum { READER_WAIT_MILLISECONDS = 20, OPENING_WAIT_MILLISECONDS = 30000 };

// After a transaction the file stays unlocked the first many times as long, up to a limit, but even
// on a slow disk the second many.
static const double UNLOCKED_FACTOR = 30, MIN_UNLOCKED_FACTOR = 2;
static const double MAX_UNLOCKED_SECONDS = 1;

struct StoreWriter {
    char *file;
    int lock;
    char *store_id; // NULL until a new store is created
    char *run_id, *previous_run_id;

    // Held for a whole flush, and taken before `state`.
    pthread_mutex_t flushing;
    Database *database;
    EventApplier *applier; // NULL until the first transaction
    bool is_blocked;       // a reader was in the way of the last one

    // Never held while waiting for the disk.
    pthread_mutex_t state;
    SpoolFile spool;
    WriterProgress progress;
    StoreTally written_tally;
    int64_t wanted; // the batch that the thread is to sync
    double next_fold;
    Error failure;
    pthread_cond_t has_work;
    pthread_t thread;
    bool has_thread, is_closing;
};

StoreWriter *writer_open(const char *path, int lock, FormatAge *age, Error *error) {
    // SQLite gives some relative names a meaning of their own, and follows links for its journal.
    char *file = realpath(path, NULL);
    if (!file) {
        error_set(error, ERROR_FAILURE, "cannot open the store %s: %s", path, strerror(errno));
        return NULL;
    }
    StoreWriter *writer = memory_new(1, sizeof *writer);
    writer->file = file;
    writer->lock = lock;
    writer->database = database_open(file, path);
    writer->spool = spool_file_make(file, 0);
    pthread_mutex_init(&writer->flushing, NULL);
    pthread_mutex_init(&writer->state, NULL);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&writer->has_work, &monotonic);
    pthread_condattr_destroy(&monotonic);
    sqlite3_busy_timeout(writer->database->handle, OPENING_WAIT_MILLISECONDS);
    if (!format_inspect(writer->database, age, error)) {
        writer_close(writer);
        return NULL;
    }
    return writer;
}

void writer_start(StoreWriter *writer, const WriterStart *start) {
    writer->store_id = start->store_id ? text_copy(start->store_id) : NULL;
    writer->run_id = text_copy(start->run_id);
    writer->previous_run_id = text_copy(start->previous_run_id);
    writer->progress.written = writer->progress.synced = start->batch;
    writer->spool.end = writer->spool.inherited = start->spool_end;
}

void writer_close(StoreWriter *writer) {
    if (!writer) {
        return;
    }
    if (writer->has_thread) {
        pthread_mutex_lock(&writer->state);
        writer->is_closing = true;
        pthread_cond_signal(&writer->has_work);
        pthread_mutex_unlock(&writer->state);
        pthread_join(writer->thread, NULL);
    }
    if (writer->applier && !writer->progress.is_behind && !writer->progress.failed) {
        spool_file_remove(&writer->spool);
        // Removes the empty journal.
        database_run(writer->database, "PRAGMA journal_mode = DELETE");
    }
    event_applier_close(writer->applier);
    database_close(writer->database);
    spool_file_free(&writer->spool);
    pthread_cond_destroy(&writer->has_work);
    pthread_mutex_destroy(&writer->state);
    pthread_mutex_destroy(&writer->flushing);
    free(writer->store_id);
    free(writer->run_id);
    free(writer->previous_run_id);
    free(writer->file);
    free(writer);
}

void writer_fail(StoreWriter *writer, const Error *reason) {
    pthread_mutex_lock(&writer->state);
    if (!writer->progress.failed) {
        writer->progress.failed = true;
        writer->failure = *reason;
    }
    pthread_mutex_unlock(&writer->state);
}

WriterProgress writer_progress(StoreWriter *writer) {
    pthread_mutex_lock(&writer->state);
    WriterProgress progress = writer->progress;
    pthread_mutex_unlock(&writer->state);
    return progress;
}

// A failure never changes once it is set.
static bool check(StoreWriter *writer, Error *error) {
    bool failed = writer_progress(writer).failed;
    if (failed) {
        *error = writer->failure;
    }
    return !failed;
}

// False if a reader is in the way. The lock is exclusive from the start, so that COMMIT cannot find
// one there once the work is done.
static bool begin_transaction(StoreWriter *writer) {
    Database *database = writer->database;
    lock_mark_commit(writer->lock, true);
    if (writer->store_id) {
        sqlite3_busy_timeout(database->handle, READER_WAIT_MILLISECONDS);
    }
    if (!writer->applier) {
        // Unlike deleting the journal, truncating it is synced, and spares the file server a file.
        database_run(database, "PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = FULL");
    }
    database_run(database, "BEGIN EXCLUSIVE");
    writer->is_blocked = database->failure == SQLITE_BUSY && writer->store_id;
    if (writer->is_blocked) {
        database->failure = SQLITE_OK;
        lock_mark_commit(writer->lock, false);
    }
    return !writer->is_blocked;
}

static bool end_transaction(StoreWriter *writer, bool commits, Error *error) {
    if (commits) {
        database_run(writer->database, "COMMIT");
    }
    bool committed = commits && database_check(writer->database, error);
    if (!committed) {
        sqlite3_exec(writer->database->handle, "ROLLBACK", NULL, NULL, NULL);
    }
    lock_mark_commit(writer->lock, false);
    return committed;
}

static cJSON *make_batch(const StoreWriter *writer, cJSON *events, double heartbeat) {
    cJSON *batch = cJSON_CreateObject();
    cJSON_AddNumberToObject(batch, "spool", SPOOL_FORMAT);
    cJSON_AddStringToObject(batch, "store", writer->store_id);
    cJSON_AddStringToObject(batch, "run", writer->run_id);
    cJSON_AddStringToObject(batch, "after", writer->previous_run_id);
    cJSON_AddNumberToObject(batch, "batch", (double)(writer->progress.written + 1));
    if (!isnan(heartbeat)) {
        cJSON_AddNumberToObject(batch, "at", heartbeat);
        cJSON_AddNumberToObject(batch, "clock_shift", round(clock_wall() - heartbeat));
    }
    cJSON_AddItemToObject(batch, "events", events);
    return batch;
}

// The first batch goes in with the tables, so that no store is without a run.
static bool create_store(StoreWriter *writer, cJSON *events, double heartbeat, Error *error) {
    begin_transaction(writer);
    writer->applier = event_applier_open(writer->database, error);
    writer->store_id = text_copy(writer->applier ? event_applier_store_id(writer->applier) : "");
    cJSON *batch = make_batch(writer, events, heartbeat);
    bool applied = writer->applier && event_apply_batch(writer->applier, batch, error);
    cJSON_Delete(batch);
    writer->progress.written = writer->progress.synced = 1;
    return end_transaction(writer, applied, error);
}

void writer_append(StoreWriter *writer, cJSON *events, double heartbeat, const StoreTally *tally) {
    Error error;
    bool ok = true;
    if (writer->store_id) {
        pthread_mutex_lock(&writer->state);
        cJSON *batch = make_batch(writer, events, heartbeat);
        if (!writer->progress.failed && (ok = spool_file_append(&writer->spool, batch, &error))) {
            writer->progress.written++;
            writer->progress.is_behind = true;
            writer->written_tally = *tally;
        }
        pthread_mutex_unlock(&writer->state);
        cJSON_Delete(batch);
    } else {
        ok = create_store(writer, events, heartbeat, &error);
    }
    if (!ok) {
        writer_fail(writer, &error);
    }
}

// What is written at one moment.
typedef struct {
    int64_t batch;
    off_t end, inherited;
    StoreTally tally;
} SpoolExtent;

static SpoolExtent measure_spool(StoreWriter *writer) {
    pthread_mutex_lock(&writer->state);
    SpoolExtent extent = {writer->progress.written, writer->spool.end, writer->spool.inherited,
                          writer->written_tally};
    pthread_mutex_unlock(&writer->state);
    return extent;
}

// A store that has been moved takes its spool along, where it can.
static bool check_store_in_place(StoreWriter *writer, Error *error) {
    struct stat own;
    struct stat named;
    if (fstat(writer->lock, &own) != 0 ||
        (stat(writer->file, &named) == 0 ? own.st_ino == named.st_ino : errno != ENOENT)) {
        return true;
    }
    char link[64];
    snprintf(link, sizeof link, "/proc/self/fd/%d", writer->lock);
    char *moved = own.st_nlink > 0 ? realpath(link, NULL) : NULL;
    char *spool = spool_path(moved ? moved : "");
    if (moved && (!spool_file_is_in_place(&writer->spool) ||
                  (access(spool, F_OK) != 0 && rename(writer->spool.path, spool) == 0))) {
        error_set(error, ERROR_FAILURE,
                  "%s was moved while in use, to %s. Its spool is now beside it, and nothing is "
                  "lost: resume with that as --store",
                  writer->database->name, moved);
    } else {
        error_set(error, ERROR_FAILURE,
                  "%s was moved or deleted while in use. Its latest results are in %s: put that "
                  "spool beside the store, as STORE-spool, and resume with --store",
                  writer->database->name, writer->spool.path);
    }
    free(spool);
    free(moved);
    return false;
}

static bool sync_spool(StoreWriter *writer, Error *error) {
    SpoolExtent extent = measure_spool(writer);
    if (extent.batch == writer->progress.synced) {
        return true;
    }
    if (!spool_file_sync(&writer->spool, error)) {
        return false;
    }
    // What is in a spool that somebody has deleted is safe only once it is folded.
    if (!spool_file_is_in_place(&writer->spool)) {
        return true;
    }
    cJSON *mark = cJSON_CreateObject();
    cJSON_AddNumberToObject(mark, "synced", (double)extent.batch);
    pthread_mutex_lock(&writer->state);
    bool ok = spool_file_append(&writer->spool, mark, error);
    writer->progress.synced = extent.batch;
    writer->progress.synced_tally = extent.tally;
    pthread_mutex_unlock(&writer->state);
    cJSON_Delete(mark);
    return ok;
}

static bool apply_spool(StoreWriter *writer, const SpoolExtent *extent, Error *error) {
    Database *database = writer->database;
    if (!writer->applier && !(writer->applier = event_applier_open(database, error))) {
        return false;
    }
    double stored = database_number(database, "SELECT batch FROM _store");
    bool overtaken = stored != (double)event_applier_batch(writer->applier);
    FILE *spool = database_check(database, error) ? spool_file_read(&writer->spool, error) : NULL;
    if (!spool) {
        return false;
    }
    // The inherited part was examined on opening.
    SpoolFindings inherited = {0};
    SpoolFindings own = {0};
    bool ok = overtaken ||
              ((extent->inherited == 0 || spool_replay(spool, (SpoolPart){.end = extent->inherited},
                                                       writer->applier, &inherited, error)) &&
               spool_replay(spool, (SpoolPart){.start = extent->inherited, .end = extent->end},
                            writer->applier, &own, error));
    fclose(spool);
    if (ok && (overtaken || own.missing_batches > 0 ||
               event_applier_batch(writer->applier) != extent->batch)) {
        return error_fail(error,
                          "%s: another master has written to it, or its spool was damaged. Run "
                          "the same command again to resume",
                          database->name);
    }
    return ok;
}

static bool fold_spool(StoreWriter *writer, Error *error) {
    double start = clock_monotonic();
    bool began = begin_transaction(writer);
    SpoolExtent extent = measure_spool(writer);
    if (began && !end_transaction(writer, apply_spool(writer, &extent, error), error)) {
        return false;
    }
    double end = clock_monotonic();
    pthread_mutex_lock(&writer->state);
    writer->next_fold = end + fmax(fmin(UNLOCKED_FACTOR * (end - start), MAX_UNLOCKED_SECONDS),
                                   MIN_UNLOCKED_FACTOR * (end - start));
    WriterProgress *progress = &writer->progress;
    bool ok = true;
    if (began) {
        progress->synced = extent.batch;
        progress->synced_tally = progress->visible_tally = extent.tally;
        progress->is_behind = progress->written > extent.batch;
        // A longer rest would overwrite itself as it moves.
        if (writer->spool.end <= 2 * extent.end || !spool_file_is_in_place(&writer->spool)) {
            ok = spool_file_drop(&writer->spool, extent.end, error);
        }
    } else if (!spool_file_is_in_place(&writer->spool)) {
        ok = error_fail(error, "%s was deleted while in use. Run the same command again to resume",
                        writer->spool.path);
    }
    pthread_mutex_unlock(&writer->state);
    return ok;
}

typedef enum { FOLD_LATER, FOLD_IF_DUE, FOLD_NOW } FoldTime;

static bool flush(StoreWriter *writer, FoldTime when, Error *error) {
    pthread_mutex_lock(&writer->flushing);
    WriterProgress progress = writer_progress(writer);
    Error failure;
    if (progress.is_behind && !progress.failed) {
        bool ok = sync_spool(writer, &failure) && check_store_in_place(writer, &failure);
        if (ok &&
            (when == FOLD_NOW || (when == FOLD_IF_DUE && clock_monotonic() >= writer->next_fold) ||
             !spool_file_is_in_place(&writer->spool))) {
            ok = fold_spool(writer, &failure);
        }
        if (!ok) {
            writer_fail(writer, &failure);
        } else if (writer->is_blocked) {
            pthread_mutex_lock(&writer->state);
            writer->progress.visible_tally = writer->progress.synced_tally;
            pthread_mutex_unlock(&writer->state);
        }
    }
    pthread_mutex_unlock(&writer->flushing);
    return check(writer, error);
}

bool writer_flush(StoreWriter *writer, bool eagerly, Error *error) {
    return flush(writer, eagerly ? FOLD_NOW : writer->has_thread ? FOLD_LATER : FOLD_IF_DUE, error);
}

static void *keep_flushing(void *context) {
    StoreWriter *writer = context;
    const WriterProgress *progress = &writer->progress;
    pthread_mutex_lock(&writer->state);
    while (!writer->is_closing && !progress->failed) {
        double until_fold = progress->is_behind ? writer->next_fold - clock_monotonic() : INFINITY;
        if (writer->wanted > progress->synced || until_fold <= 0) {
            pthread_mutex_unlock(&writer->state);
            Error kept_in_writer;
            flush(writer, FOLD_IF_DUE, &kept_in_writer);
            pthread_mutex_lock(&writer->state);
            continue;
        }
        struct timespec deadline;
        clock_gettime(CLOCK_MONOTONIC, &deadline);
        int64_t nanoseconds = deadline.tv_nsec + (int64_t)(fmin(until_fold, 60) * 1e9);
        deadline.tv_sec += nanoseconds / 1000000000;
        deadline.tv_nsec = nanoseconds % 1000000000;
        pthread_cond_timedwait(&writer->has_work, &writer->state, &deadline);
    }
    pthread_mutex_unlock(&writer->state);
    return NULL;
}

// Signals must reach the main thread, whose waits they end.
static bool start_thread(StoreWriter *writer) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    writer->has_thread = pthread_create(&writer->thread, NULL, keep_flushing, writer) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return writer->has_thread;
}

bool writer_flush_in_background(StoreWriter *writer, Error *error) {
    if (!writer->has_thread && !start_thread(writer)) {
        return writer_flush(writer, false, error);
    }
    pthread_mutex_lock(&writer->state);
    writer->wanted = writer->progress.written;
    pthread_cond_signal(&writer->has_work);
    pthread_mutex_unlock(&writer->state);
    return check(writer, error);
}
