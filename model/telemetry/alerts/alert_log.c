#include "model/telemetry/alerts/alert_log.h"

#include "common/base/text.h"
#include "common/table/query.h"

#include <stdlib.h>
#include <sys/stat.h>

enum {
    APPLICATION_ID = 0x57464841 /* "WFHA" */,
    FORMAT_VERSION = 1,
    PATIENCE_MILLISECONDS = 10000
};

// The times have no type: they are text, or row numbers where the telemetry has no time column.
static const char format_1[] =
    "CREATE TABLE _alerts (node TEXT NOT NULL, start NOT NULL, \"end\", score REAL, features TEXT,"
    " PRIMARY KEY (node, start));"
    "CREATE VIEW alerts AS SELECT node, start, \"end\", score, features FROM _alerts"
    " ORDER BY start, node;";

struct AlertLog {
    char *path;
    cJSON *waiting;
};

static bool prepare_format(Database *database, Error *error) {
    double objects = database_number(database, "SELECT count(*) FROM sqlite_master");
    double application = database_number(database, "PRAGMA application_id");
    double version = database_number(database, "PRAGMA user_version");
    if (!database_check(database, error)) {
        return false;
    }
    if (objects == 0 && application == 0) {
        char *sql = text_format("%s PRAGMA application_id = %d; PRAGMA user_version = %d", format_1,
                                APPLICATION_ID, FORMAT_VERSION);
        database_run(database, sql);
        free(sql);
        return true;
    }
    if (application != APPLICATION_ID) {
        return error_fail(error,
                          "%s is a database of another kind; give alerts a file of their own",
                          database->name);
    }
    return version <= FORMAT_VERSION ||
           error_fail(error,
                      "%s is from a newer version of wfhps: its format is %.0f, and this version "
                      "reads up to %d. Upgrade wfhps",
                      database->name, version, FORMAT_VERSION);
}

// Alerts are rare, so each write has its own connection, and the file may be rotated between two.
static bool write_waiting(AlertLog *log, int timeout, Error *error) {
    FILE *created = fopen(log->path, "ae");
    if (created) {
        fclose(created);
    }
    // SQLite takes a file of one byte for an empty one, and would overwrite it.
    struct stat file;
    if (stat(log->path, &file) == 0 && file.st_size == 1) {
        return error_fail(error, "%s is not a database", log->path);
    }
    Database *database = database_open(log->path, log->path);
    sqlite3_busy_timeout(database->handle, timeout);
    database_run(database, "BEGIN IMMEDIATE");
    bool ok = prepare_format(database, error);
    for (const cJSON *alert = log->waiting->child; ok && alert; alert = alert->next) {
        database_step(database, database_prepare(database,
                                                 "REPLACE INTO _alerts VALUES "
                                                 "(:node, :start, :end, :score, :features)",
                                                 alert));
    }
    if (ok) {
        database_run(database, "COMMIT");
        ok = database_check(database, error);
    }
    database_close(database);
    while (ok && log->waiting->child) {
        cJSON_DeleteItemFromArray(log->waiting, 0);
    }
    return ok;
}

static void alert_log_free(AlertLog *log) {
    cJSON_Delete(log->waiting);
    free(log->path);
    free(log);
}

AlertLog *alert_log_open(const char *path, Error *error) {
    AlertLog *log = memory_new(1, sizeof *log);
    *log = (AlertLog){text_copy(path), memory_check(cJSON_CreateArray())};
    if (!write_waiting(log, PATIENCE_MILLISECONDS, error)) {
        alert_log_free(log);
        return NULL;
    }
    return log;
}

bool alert_log_close(AlertLog *log, Error *error) {
    bool ok = !log->waiting->child || write_waiting(log, PATIENCE_MILLISECONDS, error);
    alert_log_free(log);
    return ok;
}

void alert_log_add(AlertLog *log, const cJSON *alert) {
    cJSON_AddItemToArray(log->waiting, memory_check(cJSON_Duplicate(alert, true)));
}

bool alert_log_flush(AlertLog *log, Error *error) {
    return !log->waiting->child || write_waiting(log, 0, error);
}

static Database *open_for_reading(const char *path) {
    Database *database = database_open(path, path);
    sqlite3_busy_timeout(database->handle, PATIENCE_MILLISECONDS);
    database_run(database, "PRAGMA query_only = ON");
    return database;
}

bool alert_log_is(const char *path) {
    Database *database = open_for_reading(path);
    bool is_log = database_number(database, "PRAGMA application_id") == APPLICATION_ID;
    database_close(database);
    return is_log;
}

bool alert_log_print_query(const char *path, const char *sql, FILE *out, RowFormat format,
                           Error *error) {
    Database *database = open_for_reading(path);
    bool ok = prepare_format(database, error) && query_print(database, sql, out, format, error);
    database_close(database);
    return ok;
}
