// A connection to SQLite that remembers its first failure and does nothing after it, so that a
// sequence of statements needs one check, at its end.
#pragma once

#include "common/base/error.h"
#include "common/base/memory.h"

#include <cJSON.h>
#include <sqlite3.h>

typedef struct {
    sqlite3 *handle;
    char *name;  // for messages
    int failure; // an extended result code, or SQLITE_OK
    int system_error;
    char detail[256];
} Database;

// Never creates `file`, and opens it read-only if it cannot be written. An empty `file` makes a
// temporary database. Failure to open is remembered like any other.
ALLOCATES Database *database_open(const char *file, const char *name);
// The same, for a connection that never writes to the file, not even to recover it.
ALLOCATES Database *database_open_read_only(const char *file, const char *name);
// As database_open, through the VFS of that name.
ALLOCATES Database *database_open_through(const char *vfs, const char *file, const char *name);
// The same, for a file that nobody is writing: it takes no locks and makes no files beside it.
ALLOCATES Database *database_open_immutable(const char *file, const char *name);
// Rolls back an open transaction.
void database_close(Database *database);

// Remembers `code` unless it is a kind of success.
void database_note(Database *database, int code);
// Reports the remembered failure, with its likely cause and the way forward.
bool database_check(const Database *database, Error *error);

// Runs any number of statements.
void database_run(Database *database, const char *sql);

// The statement stays with the connection, compiled once. Each :name in it is bound to that member
// of `values`, which may be NULL and must outlive the stepping. NULL after a failure, which the
// functions here and SQLite's own accept.
sqlite3_stmt *database_prepare(Database *database, const char *sql, const cJSON *values);
// NULL, NaN and infinity bind as NULL, and booleans as 0 and 1, and lists as JSON text.
void database_bind(sqlite3_stmt *statement, int position, const cJSON *value);
// Whether there is another row. Step to the end, or reset the statement.
bool database_step(Database *database, sqlite3_stmt *statement);
// Releases every statement, for when the columns have changed.
void database_forget_statements(Database *database);

// The first cell of the first row: NaN for none, and a copy or NULL for text.
double database_number(Database *database, const char *sql);
char *database_text(Database *database, const char *sql);

// NaN for NULL.
double column_number(sqlite3_stmt *statement, int column);
// Empty for NULL. Valid until the next step.
const char *column_text(sqlite3_stmt *statement, int column);
