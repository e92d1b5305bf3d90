// Runs a user's SQL and prints its rows.
#pragma once

#include "common/table/database.h"
#include "common/table/rows.h"

// Takes one statement, which cannot change anything. A mistake in it is a usage error.
bool query_print(Database *database, const char *sql, FILE *out, RowFormat format, Error *error);
// Adds one cell of a result, with the type that it has in SQL.
void query_print_cell(Rows *rows, sqlite3_stmt *row, int column);
