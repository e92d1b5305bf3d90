// The limits, options and outcomes of reading a table, which every layer of the reader shares.
#pragma once

#include <stdbool.h>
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
    // NULL-terminated, or NULL. The names of the columns, for text that need not have a header.
    const char *const *column_names;
    // Whether another header may come later, as in InfluxDB's CSV and sadf's. If not, one is an
    // error.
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
