// Finds a table's header, and with it the separator, below any titles and comments.
#pragma once

#include "common/table/cells.h"

// Start from a zeroed value, and free `names`.
typedef struct {
    Cells names;
    char separator;
    long line;
    TextRecord first_row; // its text is NULL unless the search had to read past the header
} TableHeader;

// `known` is TableOptions.header_names. Errors name the line, where there is one, but no file.
bool header_find(TableHeader *header, TextRecordReader *records, const char *const *known,
                 Error *error);

// For text that need not have a header: its first record shows only the separator.
bool header_assume(TableHeader *header, TextRecordReader *records, const char *const *names,
                   Error *error);

// As table_same_name.
bool header_same_name(const char *a, const char *b);

// Drops a comment's "#", and refuses a name that comes twice.
bool header_tidy(Cells *names, Error *error);

// Whether it starts with "#", other than as a spreadsheet's error such as "#N/A".
bool header_may_be_comment(const TextRecord *record);
// Whether this is one of the rows that InfluxDB puts above each header.
bool header_is_annotation(const TextRecord *record);
