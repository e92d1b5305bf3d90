#include "common/table/query.h"

#include "common/base/text.h"

#include <stdlib.h>

void query_print_cell(Rows *rows, sqlite3_stmt *row, int column) {
    switch (sqlite3_column_type(row, column)) {
    case SQLITE_INTEGER:
        rows_integer(rows, sqlite3_column_int64(row, column));
        break;
    case SQLITE_FLOAT:
        rows_number(rows, sqlite3_column_double(row, column));
        break;
    default:
        rows_text(rows, (const char *)sqlite3_column_text(row, column));
    }
}

static bool print_rows(Database *database, sqlite3_stmt *statement, FILE *out, RowFormat format,
                       Error *error) {
    int count = sqlite3_column_count(statement);
    const char **names = memory_new(count, sizeof *names);
    for (int i = 0; i < count; i++) {
        names[i] = sqlite3_column_name(statement, i);
    }
    Rows *rows = rows_open(out, format, names, count);
    free(names);
    while (database_step(database, statement)) {
        for (int i = 0; i < count; i++) {
            query_print_cell(rows, statement, i);
        }
    }
    rows_close(rows);
    return database_check(database, error);
}

// Adds what the user could have named instead.
static bool explain_mistake(Database *database, Error *error) {
    error_set(error, ERROR_USAGE, "%s", sqlite3_errmsg(database->handle));
    const char *sql = NULL;
    if (text_starts_with(error->message, "no such table")) {
        sql = "SELECT 'the views are ' || group_concat(name, ', ') FROM sqlite_master "
              "WHERE type = 'view' AND name NOT GLOB '_*'";
    } else if (text_starts_with(error->message, "no such column")) {
        sql = "SELECT 'results has ' || group_concat(name, ', ') FROM pragma_table_info('results')";
    }
    char *hint = sql ? database_text(database, sql) : NULL;
    if (hint) {
        Error mistake = *error;
        error_set(error, ERROR_USAGE, "%s (%s)", mistake.message, hint);
        free(hint);
    }
    return false;
}

static bool is_blank(sqlite3 *handle, const char *sql) {
    sqlite3_stmt *statement;
    bool blank = sqlite3_prepare_v2(handle, sql, -1, &statement, NULL) == SQLITE_OK && !statement;
    sqlite3_finalize(statement);
    return blank;
}

bool query_print(Database *database, const char *sql, FILE *out, RowFormat format, Error *error) {
    sqlite3_stmt *statement;
    const char *rest;
    bool compiled = sqlite3_prepare_v2(database->handle, sql, -1, &statement, &rest) == SQLITE_OK;
    if (!compiled && !text_starts_with(sqlite3_errmsg(database->handle), "cannot modify")) {
        return explain_mistake(database, error);
    }
    bool ok;
    if (compiled && (!statement || !is_blank(database->handle, rest))) {
        ok = error_usage(error, "expected one SQL statement, such as 'select * from results'");
    } else if (!sqlite3_stmt_readonly(statement) || sqlite3_column_count(statement) == 0) {
        ok = error_usage(error, "queries are read-only: expected a SELECT");
    } else {
        ok = print_rows(database, statement, out, format, error);
    }
    sqlite3_finalize(statement);
    return ok;
}
