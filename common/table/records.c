#include "common/table/records.h"

#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>

enum { READ_BYTES = 32 << 10, MAX_LINES_IN_RECORD = 1000 };

static const char byte_order_mark[] = "\xEF\xBB\xBF";

void records_close(TextRecordReader *records) {
    source_close(records->source);
    free(records->buffer);
}

bool records_read_more(TextRecordReader *records, Error *error) {
    size_t unread = records->end - records->start;
    records->buffer =
        memory_reserve(records->buffer, &records->capacity, unread + READ_BYTES + 1, 1);
    memmove(records->buffer, records->buffer + records->start, unread);
    records->start = 0;
    ssize_t count = source_read(records->source, records->buffer + unread, READ_BYTES, error);
    records->end = unread + (count > 0 ? (size_t)count : 0);
    records->buffer[records->end] = '\0';
    records->exhausted = count == 0;
    return count >= 0;
}

// Moves *offset, which counts from the record's start, to the next line break, quote or zero.
static bool find_special(TextRecordReader *records, size_t *offset, Error *error) {
    for (;;) {
        *offset += strcspn(records->buffer + records->start + *offset, "\r\n\"");
        if (*offset > TABLE_MAX_ROW_BYTES) {
            return error_usage(error, "the row is longer than the limit of %d MB",
                               TABLE_MAX_ROW_BYTES >> 20);
        }
        if (records->start + *offset < records->end || records->exhausted) {
            return true;
        }
        if (!records_read_more(records, error)) {
            return false;
        }
    }
}

static bool starts_cell(const char *text, size_t offset) {
    while (offset > 0 && text[offset - 1] == ' ') {
        offset--;
    }
    size_t mark = strlen(byte_order_mark);
    return offset == 0 || strchr(",;\t|", text[offset - 1]) ||
           (offset == mark && text_starts_with(text, byte_order_mark));
}

static void take(TextRecordReader *records, TextRecord *record, size_t length, int lines) {
    record->text = records->buffer + records->start;
    record->length = length;
    records->after_carriage_return = record->text[length] == '\r';
    records->start += length + (record->text[length] != '\0');
    records->lines_read += lines;
    record->text[length] = '\0';
    // Files joined with `cat` have the mark on later lines too.
    if (record->text[0] == byte_order_mark[0] && text_starts_with(record->text, byte_order_mark)) {
        record->text += strlen(byte_order_mark);
        record->length -= strlen(byte_order_mark);
    }
}

// The line feed of a CRLF is dropped only now, because waiting for it could hold back a live row.
static bool start_record(TextRecordReader *records, Error *error) {
    for (;;) {
        if (records->start == records->end && !records->exhausted &&
            !records_read_more(records, error)) {
            return false;
        }
        if (!records->after_carriage_return || records->buffer[records->start] != '\n') {
            return true;
        }
        records->after_carriage_return = false;
        records->start++;
    }
}

static TableStep next_record(TextRecordReader *records, TextRecord *record, Error *error) {
    *record = (TextRecord){.line = records->lines_read + 1};
    if (!start_record(records, error)) {
        return TABLE_FAILED;
    }
    if (records->start == records->end) {
        return TABLE_END;
    }
    bool in_quotes = false;
    size_t first_break = 0;
    int lines = 1;
    for (size_t offset = 0; find_special(records, &offset, error); offset++) {
        const char *text = records->buffer + records->start;
        bool at_end = records->start + offset == records->end;
        if (text[offset] == '"') {
            record->has_quoted_cell = record->has_quoted_cell || starts_cell(text, offset);
            in_quotes = record->has_quoted_cell && !in_quotes && !records->plain_lines;
        } else if (text[offset] == '\0' && !at_end) {
            error_set(error, ERROR_USAGE,
                      "this is a workbook, UTF-16 or other binary data: save it as CSV in UTF-8");
            return TABLE_FAILED;
        } else if (!in_quotes) {
            take(records, record, offset, lines);
            return TABLE_ROW;
        } else {
            first_break = first_break ? first_break : offset;
            lines += text[offset] == '\r' || text[offset - 1] != '\r';
            if (at_end || lines > MAX_LINES_IN_RECORD) {
                take(records, record, first_break, 1);
                error_set(error, ERROR_USAGE, "a quote is never closed");
                return TABLE_BAD_ROW;
            }
        }
    }
    return TABLE_FAILED;
}

TableStep records_next(TextRecordReader *records, TextRecord *record, Error *error) {
    TableStep step = next_record(records, record, error);
    while (step == TABLE_ROW && records->skips && records->skips(record->text)) {
        step = next_record(records, record, error);
    }
    return step;
}
