// Prints rows as a table, CSV, JSON or JSON lines. Users' text stays text in each: control
// characters are escaped for terminals, and formulas are defused for spreadsheets.
#pragma once

#include "common/base/error.h"
#include "common/base/memory.h"

#include <cJSON.h>
#include <stdint.h>
#include <stdio.h>

typedef enum { ROWS_TABLE, ROWS_CSV, ROWS_JSON, ROWS_JSONL } RowFormat;

// By RowFormat, NULL-terminated.
extern const char *const row_format_names[];

typedef struct Rows Rows;

// Copies the column names.
ALLOCATES Rows *rows_open(FILE *out, RowFormat format, const char *const *columns, int count);

// Each adds the next cell. A row ends by itself after its last column.
void rows_text(Rows *rows, const char *text); // NULL is an empty cell
void rows_number(Rows *rows, double value);   // NaN is an empty cell; only a table rounds
void rows_integer(Rows *rows, int64_t value);
// As it is written in JSON, but for the quotes of a text. A table rounds only a long fraction.
void rows_json(Rows *rows, const cJSON *value);

// Prints the complete rows so far, for live output. A table holds rows back otherwise, to align
// them; after a flush its columns can only widen.
void rows_flush(Rows *rows);
// Prints the rest and frees `rows`.
void rows_close(Rows *rows);

// A sentence about rows that were printed. Only a table has room for it; else it is logged.
void rows_remark(FILE *out, RowFormat format, const char *text, ...) PRINTF_LIKE(3);
