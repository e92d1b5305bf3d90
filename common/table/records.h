// Cuts text into records: lines, except that a quoted cell may hold line breaks.
#pragma once

#include "common/table/source.h"

typedef struct {
    char *text; // ends with a zero; the caller may change it, and it lasts until the next record
    size_t length;
    bool has_quoted_cell;
    long line;
} TextRecord;

// Zero it and set the source.
typedef struct {
    ByteSource *source;
    bool plain_lines;                // a quote holds no line break
    bool (*skips)(const char *text); // may be NULL; true for a record to pass over
    char *buffer; // the unread text lies from `start` to `end`, with a zero after it
    size_t start, end, capacity;
    bool exhausted;
    bool after_carriage_return;
    long lines_read;
} TextRecordReader;

// Never TABLE_HEADER. `record->line` is set even after an error, whose message names no place.
TableStep records_next(TextRecordReader *records, TextRecord *record, Error *error);
// Adds to the unread text, for a caller that looks at it before it takes any record.
bool records_read_more(TextRecordReader *records, Error *error);
void records_close(TextRecordReader *records);
