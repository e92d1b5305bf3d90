#include "master/results/snapshot.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "master/store/format.h"
#include "master/store/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

enum { COMMIT_WAIT_MILLISECONDS = 30000 };

static Database *begin_reading(Database *database) {
    sqlite3_busy_timeout(database->handle, COMMIT_WAIT_MILLISECONDS);
    database_run(database, "BEGIN; SELECT count(*) FROM sqlite_master");
    return database;
}

static bool copy_file(const char *from, const char *to, Error *error) {
    int in = open(from, O_RDONLY | O_CLOEXEC);
    int out = in < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    ssize_t sent = -1;
    while (out >= 0 && (sent = sendfile(out, in, NULL, 1 << 30)) > 0) {
    }
    bool ok = sent == 0 || error_fail(error, "cannot copy %s to %s: %s", from, to, strerror(errno));
    if (in >= 0) {
        close(in);
    }
    if (out >= 0) {
        close(out);
    }
    return ok;
}

// An unfinished commit is rolled back in a copy, never in the store: where locks do not reach other
// hosts, a live master's commit looks the same as a killed one's.
static Database *begin_reading_recovered(const char *file, const char *name, Error *error) {
    const char *temporary = getenv("TMPDIR");
    char *folder = text_format("%s/wfhps-XXXXXX", temporary ? temporary : P_tmpdir);
    if (!mkdtemp(folder)) {
        error_set(error, ERROR_FAILURE, "cannot create %s: %s", folder, strerror(errno));
        free(folder);
        return NULL;
    }
    char *journal = text_format("%s-journal", file);
    char *copy = text_format("%s/store", folder);
    char *journal_copy = text_format("%s-journal", copy);
    bool copied = copy_file(journal, journal_copy, error) && copy_file(file, copy, error);
    Database *database = copied ? begin_reading(database_open(copy, name)) : NULL;
    unlink(journal_copy);
    unlink(copy);
    rmdir(folder);
    free(journal_copy);
    free(copy);
    free(journal);
    free(folder);
    return database;
}

// The caller's read transaction keeps the master from emptying the spool meanwhile.
static Database *copy_up_to_date(Database *source, const Spool *spool, Error *error) {
    Database *copy = database_open("", source->name);
    sqlite3_backup *backup = sqlite3_backup_init(copy->handle, "main", source->handle, "main");
    sqlite3_backup_step(memory_check(backup), -1);
    database_note(copy, sqlite3_backup_finish(backup));
    database_run(copy, "BEGIN");
    EventApplier *applier = event_applier_open(copy, error);
    bool ok = applier && spool_replay(spool, applier, error);
    event_applier_close(applier);
    if (!ok) {
        database_close(copy);
        return NULL;
    }
    return copy;
}

static Database *open_file(const char *file, const char *name, Error *error) {
    Database *database = begin_reading(database_open_read_only(file, name));
    if (database->failure == SQLITE_READONLY_ROLLBACK) {
        database_close(database);
        database = begin_reading_recovered(file, name, error);
    }
    FormatAge age;
    bool ok =
        database && format_inspect(database, &age, error) &&
        (age != FORMAT_EMPTY || error_fail(error, "%s is empty: not yet a wfhps store", name));
    if (!ok) {
        database_close(database);
        return NULL;
    }
    Spool spool = spool_make(file);
    if (age == FORMAT_OLDER || !spool_is_empty(&spool)) {
        Database *copy = copy_up_to_date(database, &spool, error);
        database_close(database);
        database = copy;
    }
    spool_free(&spool);
    return database;
}

Database *snapshot_open(const char *path, Error *error) {
    struct stat status;
    char *file = stat(path, &status) == 0 ? realpath(path, NULL) : NULL;
    if (!file) {
        error_set(error, ERROR_FAILURE, "cannot open the store %s: %s", path, strerror(errno));
        return NULL;
    }
    Database *database = NULL;
    if (S_ISREG(status.st_mode)) {
        database = open_file(file, path, error);
    } else {
        error_set(error, ERROR_FAILURE, "%s is not a file, so not a wfhps store", path);
    }
    if (database) {
        database_run(database, "PRAGMA query_only = 1");
    }
    free(file);
    return database;
}
