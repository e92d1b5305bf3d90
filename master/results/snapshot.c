#include "master/results/snapshot.h"

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/experiment/trial_folder.h"
#include "master/results/overlay.h"
#include "master/store/format.h"
#include "master/store/lock.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const double LOCK_WAIT_SECONDS = 30;
// A commit that has written nothing for this long is not waited for.
static const double STALLED_SECONDS = 4;

enum { TRY_MILLISECONDS = 100 };

// Another program may have switched the file to WAL, which the overlay cannot read. The next master
// switches it back.
static Database *copy_to_memory(const char *file, const char *name) {
    Database *source = database_open_read_only(file, name);
    database_run(source, "BEGIN; SELECT count(*) FROM sqlite_master");
    if (source->failure) {
        return source;
    }
    Database *copy = database_open(":memory:", name);
    sqlite3_backup *backup = sqlite3_backup_init(copy->handle, "main", source->handle, "main");
    sqlite3_backup_step(memory_check(backup), -1);
    database_note(copy, sqlite3_backup_finish(backup));
    database_close(source);
    database_run(copy, "BEGIN");
    return copy;
}

// An unfinished commit is rolled back in memory, never in the store: where locks do not reach other
// hosts, a live master's commit looks the same as a killed one's.
static Database *try_reading(const char *file, const char *name, OverlayLocking locking) {
    Database *database = overlay_open(file, name, locking);
    sqlite3_busy_timeout(database->handle, TRY_MILLISECONDS);
    database_run(database, "BEGIN; SELECT count(*) FROM sqlite_master");
    if (database->failure == SQLITE_CANTOPEN) {
        database_close(database);
        return copy_to_memory(file, name);
    }
    return database;
}

static void begin_reading(Snapshot *snapshot, const char *file, const char *name) {
    double start = clock_monotonic();
    double last_change = start;
    for (uint64_t state = 0;; database_close(snapshot->database)) {
        snapshot->database = try_reading(file, name, OVERLAY_LOCKED);
        double now = clock_monotonic();
        if (snapshot->database->failure != SQLITE_BUSY || now - start > LOCK_WAIT_SECONDS) {
            return;
        }
        uint64_t before = state;
        state = overlay_file_state(file);
        if (state != before || !lock_is_committing(file)) {
            last_change = now;
        } else if (now - last_change > STALLED_SECONDS) {
            database_close(snapshot->database);
            snapshot->database = try_reading(file, name, OVERLAY_UNLOCKED);
            snapshot->master_is_stalled = overlay_file_state(file) == state;
            if (snapshot->master_is_stalled) {
                return;
            }
        }
    }
}

// What a dead master left unsynced is synced here and shown, so that it does not vanish again while
// the next one starts.
static SpoolPart find_synced_part(FILE *spool, const char *file) {
    struct stat status = {0};
    fstat(fileno(spool), &status);
    if (lock_run_has_begun(file)) {
        return (SpoolPart){.only_synced = true};
    }
    fdatasync(fileno(spool));
    return (SpoolPart){.end = status.st_size};
}

// The read transaction keeps the master from folding the spool meanwhile.
static bool bring_up_to_date(Snapshot *snapshot, const char *file, FormatAge age, bool only_synced,
                             Error *error) {
    char *path = spool_path(file);
    FILE *spool = fopen(path, "re");
    bool ok =
        spool || errno == ENOENT || error_fail(error, "cannot read %s: %s", path, strerror(errno));
    bool has_batches = spool && ungetc(getc(spool), spool) != EOF;
    if (ok && (age == FORMAT_OLDER || has_batches)) {
        EventApplier *applier = event_applier_open(snapshot->database, error);
        SpoolPart part =
            has_batches && only_synced ? find_synced_part(spool, file) : (SpoolPart){0};
        ok = applier &&
             (!has_batches || spool_replay(spool, part, applier, &snapshot->spool, error));
        event_applier_close(applier);
    }
    if (spool) {
        fclose(spool);
    }
    free(path);
    return ok;
}

// present_folder(TRIAL, STORED_PATH)
static void present_folder(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    char *folder = trial_folder_path(sqlite3_user_data(context), sqlite3_value_int(arguments[0]));
    if (access(folder, F_OK) == 0) {
        sqlite3_result_text(context, folder, -1, SQLITE_TRANSIENT);
    } else {
        sqlite3_result_value(context, arguments[1]);
    }
    free(folder);
}

// A store may have been moved together with its trials' folders. Temporary views take precedence
// over the store's own names, so that every reader gets the present paths.
static void follow_moved_folders(Database *database, const char *file) {
    sqlite3_create_function_v2(database->handle, "present_folder", 2, SQLITE_UTF8, text_copy(file),
                               present_folder, NULL, NULL, free);
    database_run(
        database,
        "CREATE TEMP VIEW _attributes AS SELECT trial, name, CASE name WHEN 'dir' THEN "
        "present_folder(trial, value) ELSE value END AS value, is_json FROM main._attributes; "
        "CREATE TEMP VIEW attributes AS SELECT trial, name, value FROM temp._attributes");
}

Snapshot snapshot_open(const char *path, bool only_synced, Error *error) {
    Snapshot snapshot = {0};
    struct stat status;
    char *file = stat(path, &status) == 0 ? realpath(path, NULL) : NULL;
    if (!file) {
        error_set(error, ERROR_FAILURE, "cannot open the store %s: %s", path, strerror(errno));
        return snapshot;
    }
    if (!S_ISREG(status.st_mode)) {
        error_set(error, ERROR_FAILURE, "%s is not a file, so not a wfhps store", path);
        free(file);
        return snapshot;
    }
    begin_reading(&snapshot, file, path);
    FormatAge age;
    if (format_inspect(snapshot.database, &age, error) &&
        (age != FORMAT_EMPTY || error_fail(error, "%s is empty: not yet a wfhps store", path)) &&
        bring_up_to_date(&snapshot, file, age, only_synced, error)) {
        follow_moved_folders(snapshot.database, file);
        database_run(snapshot.database, "PRAGMA query_only = 1");
    } else {
        database_close(snapshot.database);
        snapshot.database = NULL;
    }
    free(file);
    return snapshot;
}
