// Reads delimited text as people save it, a row at a time and in flat memory: plain or gzipped,
// with commas, semicolons, tabs or bars, quoted cells, any line ending, a byte-order mark, titles
// above the header, comments, empty rows and repeated headers. Every error is a usage error that
// starts with the file's name and, where there is one, the line.
#pragma once

#include "common/base/error.h"

#include <stddef.h>

enum {
    TABLE_MAX_ROW_BYTES = 1 << 20,
    TABLE_MAX_COLUMNS = 16384,
    TABLE_MAX_TITLE_LINES = 100,
};

typedef struct {
    // NULL-terminated. The header is the first row that has one of these names. If NULL, it is the
    // first row of names that is followed by a row of data of the same shape.
    const char *const *header_names;
    // Whether another header may come later, as in InfluxDB's CSV. If not, one is an error.
    bool sections;
    // Of the text after decompression; 0 for no limit.
    size_t max_bytes;
    // May be NULL. Called every tenth of a second, and after a signal, while a pipe has nothing to
    // read. Returning false ends the table there, without its unfinished line.
    bool (*on_idle)(void *context);
    void *context;
} TableOptions;

typedef enum {
    TABLE_ROW,     // the cells are ready
    TABLE_HEADER,  // only with `sections`: the columns have changed, so find them again
    TABLE_END,     // no more rows
    TABLE_BAD_ROW, // the error says why; a caller that can do without this row may read on
    TABLE_FAILED,  // the error says why; reading cannot go on
} TableStep;

typedef struct Table Table;

// Reads as far as the header. "-" is standard input. `options` may be NULL.
Table *table_open(const char *path, const TableOptions *options, Error *error);
void table_close(Table *table);

// On a pipe it returns each row as soon as its line is complete.
TableStep table_next(Table *table, Error *error);

// The path, or "standard input".
const char *table_name(const Table *table);
// Where the current row or header starts, from 1.
long table_line(const Table *table);

int table_column_count(const Table *table);
// As written, less surrounding spaces; empty for an index column, or after a trailing separator.
// Valid until the next TABLE_HEADER.
const char *table_column_name(const Table *table, int column);
// The column with exactly this name, else the first for which table_same_name holds, else -1.
int table_find(const Table *table, const char *name);
// Ignores letter case, and takes any run of spaces, hyphens and underscores for any other.
bool table_same_name(const char *a, const char *b);

// The current row's cell, less quotes and surrounding spaces. Valid until the next table_next.
const char *table_text(const Table *table, int column);
// Whether the cell is empty, or says NA, N/A, #N/A, NaN, null, None or "-", in any letter case.
bool table_is_missing(const Table *table, int column);
// NaN for a missing cell. Reads decimal commas, digit groups and "inf", so check that the value is
// finite where it must be. Fails for other text, and for "1,234" where the file does not show
// which mark is the decimal one.
bool table_number(Table *table, int column, double *value, Error *error);

// Raises the usage error "NAME: line N: MESSAGE" about the current row.
void table_set_error(const Table *table, Error *error, const char *format, ...) PRINTF_LIKE(3);
#define table_fail(table, error, ...) (table_set_error(table, error, __VA_ARGS__), error_raised())
