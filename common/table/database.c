#include "common/table/database.h"

#include "common/base/json.h"
#include "common/base/text.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static Database *open_with(const char *file, const char *name, int access, const char *vfs) {
    Database *database = memory_new(1, sizeof *database);
    database->name = text_copy(name);
    int flags = access | SQLITE_OPEN_NOMUTEX;
    database_note(database, sqlite3_open_v2(file, &database->handle, flags, vfs));
    return database;
}

Database *database_open(const char *file, const char *name) {
    return open_with(file, name, SQLITE_OPEN_READWRITE, NULL);
}

Database *database_open_read_only(const char *file, const char *name) {
    return open_with(file, name, SQLITE_OPEN_READONLY, NULL);
}

Database *database_open_through(const char *vfs, const char *file, const char *name) {
    return open_with(file, name, SQLITE_OPEN_READWRITE, vfs);
}

Database *database_open_immutable(const char *file, const char *name) {
    char *uri;
    size_t length;
    FILE *out = text_stream(&uri, &length);
    fputs("file:", out);
    for (const char *c = file; *c; c++) {
        fprintf(out, "%%%02x", (unsigned char)*c);
    }
    fputs("?immutable=1", out);
    fclose(out);
    Database *database = open_with(uri, name, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL);
    free(uri);
    return database;
}

void database_close(Database *database) {
    if (database) {
        database_forget_statements(database);
        sqlite3_close(database->handle);
        free(database->name);
        free(database);
    }
}

void database_note(Database *database, int code) {
    if (database->failure || code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) {
        return;
    }
    int extended = sqlite3_extended_errcode(database->handle);
    database->failure = (extended & 0xff) == code ? extended : code;
    // SQLite records no system error for a failure during COMMIT.
    int recorded = sqlite3_system_errno(database->handle);
    database->system_error = recorded ? recorded : errno;
    snprintf(database->detail, sizeof database->detail, "%s", sqlite3_errmsg(database->handle));
}

static bool is_out_of_space(const Database *database) {
    int cause = database->system_error;
    return database->failure == SQLITE_FULL ||
           ((database->failure & 0xff) == SQLITE_IOERR &&
            (cause == ENOSPC || cause == EDQUOT || cause == EFBIG));
}

bool database_check(const Database *database, Error *error) {
    const char *name = database->name;
    if (is_out_of_space(database)) {
        return error_fail(error,
                          "%s: the disk or quota is full. The results so far are safe: free some "
                          "space and run the same command again",
                          name);
    }
    switch (database->failure) {
    case SQLITE_OK:
        return true;
    case SQLITE_NOTADB:
        return error_fail(error, "%s is not a wfhps store", name);
    case SQLITE_CORRUPT:
        return error_fail(error,
                          "%s is damaged or was copied in part; the sqlite3 shell's .recover may "
                          "rescue its results",
                          name);
    case SQLITE_BUSY:
        return error_fail(error, "%s is locked by another program; try again when it is done",
                          name);
    case SQLITE_IOERR_DATA:
        return error_fail(error, "%s changed while it was being read; try again", name);
    case SQLITE_READONLY_DBMOVED:
        return error_fail(error, "%s was moved or deleted while in use", name);
    case SQLITE_READONLY:
    case SQLITE_READONLY_DIRECTORY:
        return error_fail(error, "%s or its folder is read-only; choose another with --store",
                          name);
    case SQLITE_IOERR_LOCK:
    case SQLITE_IOERR_RDLOCK:
        return error_fail(error, "%s: its file system has no file locks; copy it to one that has",
                          name);
    default:
        break;
    }
    if (database->failure == SQLITE_CANTOPEN || (database->failure & 0xff) == SQLITE_IOERR) {
        return error_fail(error, "%s: %s: %s", name, database->detail,
                          strerror(database->system_error));
    }
    return error_fail(error, "%s: %s", name, database->detail);
}

void database_run(Database *database, const char *sql) {
    if (!database->failure) {
        database_note(database, sqlite3_exec(database->handle, sql, NULL, NULL, NULL));
    }
}

static sqlite3_stmt *find_statement(const Database *database, const char *sql) {
    sqlite3_stmt *statement = NULL;
    while ((statement = sqlite3_next_stmt(database->handle, statement))) {
        if (!sqlite3_stmt_busy(statement) && text_equal(sqlite3_sql(statement), sql)) {
            break;
        }
    }
    return statement;
}

sqlite3_stmt *database_prepare(Database *database, const char *sql, const cJSON *values) {
    if (database->failure) {
        return NULL;
    }
    sqlite3_stmt *statement = find_statement(database, sql);
    if (!statement) {
        database_note(database, sqlite3_prepare_v2(database->handle, sql, -1, &statement, NULL));
    }
    for (int i = 1; i <= sqlite3_bind_parameter_count(statement); i++) {
        const char *name = sqlite3_bind_parameter_name(statement, i);
        database_bind(statement, i, name ? json_get(values, name + 1) : NULL);
    }
    return statement;
}

static bool is_long_integer(const char *spelling) {
    char *end;
    errno = 0;
    (void)strtoll(spelling, &end, 10);
    return errno == 0 && *end == '\0';
}

void database_bind(sqlite3_stmt *statement, int position, const cJSON *value) {
    if (value && cJSON_IsString(value)) {
        sqlite3_bind_text(statement, position, value->valuestring, -1, SQLITE_STATIC);
    } else if (cJSON_IsBool(value)) {
        sqlite3_bind_int(statement, position, cJSON_IsTrue(value));
    } else if (cJSON_IsArray(value)) {
        sqlite3_bind_text(statement, position, json_print(value), -1, free);
    } else if (!value || !cJSON_IsNumber(value) || !isfinite(value->valuedouble)) {
        sqlite3_bind_null(statement, position);
    } else if (value->valuestring && is_long_integer(value->valuestring)) {
        sqlite3_bind_int64(statement, position, strtoll(value->valuestring, NULL, 10));
    } else if (!value->valuestring && value->valuedouble == value->valueint) {
        sqlite3_bind_int(statement, position, value->valueint);
    } else {
        sqlite3_bind_double(statement, position, value->valuedouble);
    }
}

bool database_step(Database *database, sqlite3_stmt *statement) {
    int code = database->failure ? SQLITE_DONE : sqlite3_step(statement);
    database_note(database, code);
    if (code != SQLITE_ROW) {
        sqlite3_reset(statement);
    }
    return code == SQLITE_ROW;
}

void database_forget_statements(Database *database) {
    sqlite3_stmt *statement;
    while (database->handle && (statement = sqlite3_next_stmt(database->handle, NULL))) {
        sqlite3_finalize(statement);
    }
}

double database_number(Database *database, const char *sql) {
    sqlite3_stmt *statement = database_prepare(database, sql, NULL);
    double value = database_step(database, statement) ? column_number(statement, 0) : NAN;
    sqlite3_reset(statement);
    return value;
}

char *database_text(Database *database, const char *sql) {
    sqlite3_stmt *statement = database_prepare(database, sql, NULL);
    char *text = database_step(database, statement) ? text_copy(column_text(statement, 0)) : NULL;
    sqlite3_reset(statement);
    return text;
}

double column_number(sqlite3_stmt *statement, int column) {
    bool missing = sqlite3_column_type(statement, column) == SQLITE_NULL;
    return missing ? NAN : sqlite3_column_double(statement, column);
}

const char *column_text(sqlite3_stmt *statement, int column) {
    const unsigned char *text = sqlite3_column_text(statement, column);
    return text ? (const char *)text : "";
}
