#include "common/table/cells.h"

#include "common/base/memory.h"

#include <csv.h>
#include <stdlib.h>
#include <string.h>

void cells_free(Cells *cells) {
    free(cells->items);
    free(cells->copy);
    *cells = (Cells){0};
}

Cells cells_copy(const Cells *cells) {
    Cells copy = {.count = cells->count, .capacity = cells->count};
    for (int i = 0; i < cells->count; i++) {
        copy.copy_capacity += strlen(cells->items[i]) + 1;
    }
    copy.items = memory_new(copy.capacity, sizeof *copy.items);
    copy.copy = memory_new(copy.copy_capacity, 1);
    char *room = copy.copy;
    for (int i = 0; i < cells->count; i++) {
        copy.items[i] = room;
        room = stpcpy(room, cells->items[i]) + 1;
    }
    return copy;
}

int cells_filled(const Cells *cells) {
    int filled = 0;
    for (int i = 0; i < cells->count; i++) {
        filled += cells->items[i][0] != '\0';
    }
    return filled;
}

int cells_width(const Cells *cells) {
    int width = cells->count;
    while (width > 0 && cells->items[width - 1][0] == '\0') {
        width--;
    }
    return width;
}

static inline bool is_space(char c) {
    return c == ' ' || c == '\t';
}

static inline bool is_no_break_space(const char *text) {
    return text[0] == '\xC2' && text[1] == '\xA0';
}

static inline void add_cell(Cells *cells, char *start, char *end) {
    while (start < end && (is_space(*start) || is_no_break_space(start))) {
        start += is_space(*start) ? 1 : 2;
    }
    while (start < end && (is_space(end[-1]) || (end - start > 1 && is_no_break_space(end - 2)))) {
        end -= is_space(end[-1]) ? 1 : 2;
    }
    *end = '\0';
    if (cells->count > TABLE_MAX_COLUMNS) {
        return;
    }
    if ((size_t)cells->count == cells->capacity) {
        cells->items =
            memory_reserve(cells->items, &cells->capacity, cells->count + 1, sizeof(char *));
    }
    cells->items[cells->count++] = start;
}

// Most rows have no quotes, and need neither libcsv's byte-by-byte parsing nor its copy.
static void split_plain(Cells *cells, char *text, size_t length, char separator) {
    char *end = text + length;
    for (char *next; (next = memchr(text, separator, end - text)); text = next + 1) {
        add_cell(cells, text, next);
    }
    add_cell(cells, text, end);
}

typedef struct {
    Cells *cells;
    char *room;
} Collector;

static void collect_cell(void *text, size_t length, void *context) {
    Collector *collector = context;
    char *start = collector->room;
    if (length > 0) {
        memcpy(start, text, length);
    }
    start[length] = '\0';
    collector->room += length + 1;
    add_cell(collector->cells, start, start + length);
}

// A tab may be the separator, so libcsv must not trim it.
static int is_blank(unsigned char c) {
    return c == ' ';
}

// Between quotes the record's line breaks are text, and outside them it has none.
static int is_never(unsigned char c) {
    (void)c;
    return 0;
}

static bool split_quoted(Cells *cells, const TextRecord *record, char separator, Error *error) {
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
    csv_set_delim(&parser, separator);
    csv_set_space_func(&parser, is_blank);
    csv_set_term_func(&parser, is_never);
    csv_set_blk_size(&parser, record->length + 1);
    Collector collector = {cells, cells->copy};
    size_t parsed =
        csv_parse(&parser, record->text, record->length, collect_cell, NULL, &collector);
    bool valid = parsed == record->length && csv_fini(&parser, collect_cell, NULL, &collector) == 0;
    csv_free(&parser);
    return valid || error_usage(error,
                                "a quote is out of place in cell %d: write \"\" for a quote "
                                "inside a quoted cell",
                                cells->count + 1);
}

static bool check_count(const Cells *cells, Error *error) {
    return cells->count <= TABLE_MAX_COLUMNS ||
           error_usage(error, "the row has more than the limit of %d cells", TABLE_MAX_COLUMNS);
}

bool cells_split(Cells *cells, const TextRecord *record, char separator, Error *error) {
    cells->count = 0;
    cells->copy = memory_reserve(cells->copy, &cells->copy_capacity, record->length + 1, 1);
    if (record->has_quoted_cell) {
        return split_quoted(cells, record, separator, error) && check_count(cells, error);
    }
    memcpy(cells->copy, record->text, record->length + 1);
    split_plain(cells, cells->copy, record->length, separator);
    return check_count(cells, error);
}

bool cells_split_in_place(Cells *cells, const TextRecord *record, char separator, Error *error) {
    if (record->has_quoted_cell) {
        return cells_split(cells, record, separator, error);
    }
    cells->count = 0;
    split_plain(cells, record->text, record->length, separator);
    return check_count(cells, error);
}
