// Reads delimited text as people save it, a row at a time and in flat memory: plain or gzipped,
// with commas, semicolons, tabs or bars, quoted cells, any line ending, a byte-order mark, titles
// above the header, comments, empty rows and repeated headers. Every error is a usage error that
// starts with the file's name and, where there is one, the line.
#pragma once

#include "common/base/error.h"
#include "common/table/records.h"

typedef struct Table Table;

// Reads as far as the header. "-" is standard input. `options` may be NULL.
Table *table_open(const char *path, const TableOptions *options, Error *error);
// The same for text that is already open, which the table takes over even if it fails.
Table *table_open_records(const char *name, const TextRecordReader *records,
                          const TableOptions *options, Error *error);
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
// The same for `text`, which is the part of the cell that holds its number.
bool table_number_in(Table *table, int column, const char *text, double *value, Error *error);

// Raises the usage error "NAME: line N: MESSAGE" about the current row.
void table_set_error(const Table *table, Error *error, const char *format, ...) PRINTF_LIKE(3);
#define table_fail(table, error, ...) (table_set_error(table, error, __VA_ARGS__), error_raised())
