#include "common/table/table.h"

#include "common/base/text.h"
#include "common/table/header.h"
#include "common/table/numeral.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct Table {
    char *name;
    bool sections;
    TextRecordReader records;
    TableHeader header;
    Cells row;
    long line;
    bool after_annotation;
    unsigned marks;       // the decimal marks that numbers have shown beyond doubt
    unsigned assumed;     // the mark that was taken for the decimal one before any had
    long assumption_line; // where that first happened
};

Table *table_open_records(const char *name, const TextRecordReader *records,
                          const TableOptions *options, Error *error) {
    Table *table = memory_new(1, sizeof *table);
    table->name = text_copy(name);
    table->sections = options->sections;
    table->records = *records;
    bool ok = records->source &&
              (options->column_names
                   ? header_assume(&table->header, &table->records, options->column_names, error)
                   : header_find(&table->header, &table->records, options->header_names, error));
    if (!ok) {
        error_prepend(error, "%s", table->name);
        table_close(table);
        return NULL;
    }
    table->line = table->header.line;
    return table;
}

Table *table_open(const char *path, const TableOptions *options, Error *error) {
    static const TableOptions defaults = {0};
    options = options ? options : &defaults;
    return table_open_records(text_equal(path, "-") ? "standard input" : path,
                              &(TextRecordReader){.source = source_open(path, options, error)},
                              options, error);
}

void table_close(Table *table) {
    if (!table) {
        return;
    }
    records_close(&table->records);
    cells_free(&table->header.names);
    cells_free(&table->row);
    free(table->name);
    free(table);
}

void table_set_error(const Table *table, Error *error, const char *format, ...) {
    char message[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    error_set(error, ERROR_USAGE, "%s: line %ld: %s", table->name, table->line, message);
}

static TableStep locate(const Table *table, TableStep step, Error *error) {
    table_set_error(table, error, "%s", error->message);
    return step;
}

static bool repeats_header(const Table *table) {
    const Cells *names = &table->header.names;
    int width = cells_width(names);
    for (int i = 0; i < width; i++) {
        if (i >= table->row.count || !table_same_name(table->row.items[i], names->items[i])) {
            return false;
        }
    }
    return cells_width(&table->row) == width;
}

static bool is_influx_header(const Cells *row) {
    return row->count > 3 && row->items[0][0] == '\0' && text_equal(row->items[1], "result") &&
           text_equal(row->items[2], "table");
}

// A header behind a "#", as sadf and LDMS write it, starts with the same name as the last one.
static bool is_commented_header(const Table *table) {
    const char *first = table->row.items[0];
    return table->sections && first[0] == '#' && cells_width(&table->row) > 1 &&
           table_same_name(first + 1 + strspn(first + 1, " "), table->header.names.items[0]);
}

static TableStep replace_header(Table *table, Error *error) {
    if (!table->sections) {
        error_set(error, ERROR_USAGE, "a second table starts here, and the file may hold only one");
        return locate(table, TABLE_FAILED, error);
    }
    cells_free(&table->header.names);
    table->header.names = cells_copy(&table->row);
    return header_tidy(&table->header.names, error) ? TABLE_HEADER
                                                    : locate(table, TABLE_FAILED, error);
}

static bool is_empty(const Cells *row) {
    return row->count == 0 || (row->items[0][0] == '\0' && cells_width(row) == 0);
}

// Returns TABLE_END for a record that is to be passed over.
static TableStep take_record(Table *table, const TextRecord *record, Error *error) {
    if (header_is_annotation(record)) {
        table->after_annotation = true;
        return TABLE_END;
    }
    Cells *row = &table->row;
    bool may_be_comment = header_may_be_comment(record);
    if (!cells_split_in_place(row, record, table->header.separator, error)) {
        return may_be_comment ? TABLE_END : locate(table, TABLE_BAD_ROW, error);
    }
    if (is_empty(row)) {
        return TABLE_END;
    }
    if (is_commented_header(table)) {
        return replace_header(table, error);
    }
    int columns = table->header.names.count;
    bool fits = row->count == columns ||
                (row->count >= cells_width(&table->header.names) && cells_width(row) <= columns);
    // sadf's "CPU*" stands for a sum, which is read, and then a cell for each processor.
    fits = fits || (table->sections && row->count > columns &&
                    text_equal(table->header.names.items[columns - 1], "CPU*"));
    if (may_be_comment && (!fits || cells_width(row) == 1)) {
        return TABLE_END;
    }
    bool after_annotation = table->after_annotation;
    table->after_annotation = false;
    if (repeats_header(table)) {
        return TABLE_END;
    }
    if (after_annotation || is_influx_header(row)) {
        return replace_header(table, error);
    }
    if (!fits) {
        error_set(error, ERROR_USAGE, "the row has %d cell%s, but the header has %d", row->count,
                  row->count == 1 ? "" : "s", columns);
        return locate(table, TABLE_BAD_ROW, error);
    }
    return TABLE_ROW;
}

TableStep table_next(Table *table, Error *error) {
    for (;;) {
        TextRecord record = table->header.first_row;
        table->header.first_row.text = NULL;
        TableStep step = record.text ? TABLE_ROW : records_next(&table->records, &record, error);
        if (step == TABLE_END || source_was_stopped(table->records.source)) {
            return TABLE_END;
        }
        table->line = record.line;
        if (step != TABLE_ROW) {
            return locate(table, step, error);
        }
        step = take_record(table, &record, error);
        if (step != TABLE_END) {
            return step;
        }
    }
}

const char *table_name(const Table *table) {
    return table->name;
}

long table_line(const Table *table) {
    return table->line;
}

int table_column_count(const Table *table) {
    return table->header.names.count;
}

const char *table_column_name(const Table *table, int column) {
    return table->header.names.items[column];
}

bool table_same_name(const char *a, const char *b) {
    return header_same_name(a, b);
}

int table_find(const Table *table, const char *name) {
    const Cells *names = &table->header.names;
    for (int i = 0; i < names->count; i++) {
        if (names->items[i][0] == name[0] && text_equal(names->items[i], name)) {
            return i;
        }
    }
    for (int i = 0; i < names->count; i++) {
        if (table_same_name(names->items[i], name)) {
            return i;
        }
    }
    return -1;
}

const char *table_text(const Table *table, int column) {
    return column < table->row.count ? table->row.items[column] : "";
}

bool table_is_missing(const Table *table, int column) {
    static const char *const spellings[] = {"na",  "n/a",  "#n/a", "<na>",
                                            "nan", "null", "none", "-"};
    const char *text = table_text(table, column);
    if (text[0] == '\0' || (text[0] >= '0' && text[0] <= '9')) {
        return text[0] == '\0';
    }
    for (int i = 0; i < COUNT_OF(spellings); i++) {
        if (strcasecmp(text, spellings[i]) == 0) {
            return true;
        }
    }
    return false;
}

static unsigned marks_in_row(const Cells *row) {
    unsigned marks = 0;
    for (int i = 0; i < row->count; i++) {
        Numeral numeral;
        if (numeral_parse(row->items[i], &numeral) && !numeral.ambiguous) {
            marks |= numeral.mark;
        }
    }
    return marks;
}

// "1,234" follows the file's other numbers. Until one of them shows the decimal mark, a point is
// taken for it, and so is a comma between semicolons; table_number fails if that proves wrong.
static bool resolve(Table *table, Numeral *numeral) {
    if (table->marks == 0 && table->assumed != numeral->mark) {
        table->marks = marks_in_row(&table->row);
    }
    if (table->marks == 0 && (numeral->mark == MARK_POINT || table->header.separator == ';')) {
        table->assumption_line = table->assumed ? table->assumption_line : table->line;
        table->assumed |= numeral->mark;
        return table->assumed == numeral->mark;
    }
    if (table->marks == numeral->mark) {
        return true;
    }
    numeral->value = round(numeral->value * 1000);
    return table->marks == MARK_POINT || table->marks == MARK_COMMA;
}

bool table_number(Table *table, int column, double *value, Error *error) {
    if (table_is_missing(table, column)) {
        *value = NAN;
        return true;
    }
    return table_number_in(table, column, table_text(table, column), value, error);
}

bool table_number_in(Table *table, int column, const char *text, double *value, Error *error) {
    Numeral numeral;
    if (!numeral_parse(text, &numeral)) {
        return table_fail(table, error, "%.80s is \"%.80s\", which is not a number",
                          table_column_name(table, column), text);
    }
    if (!numeral.ambiguous) {
        table->marks |= numeral.mark;
    } else if (!resolve(table, &numeral)) {
        return table_fail(table, error,
                          "%.80s is \"%s\", and the file does not show whether that mark is a "
                          "decimal one: save it with decimal points and no thousands separators",
                          table_column_name(table, column), text);
    }
    if (table->assumed && table->marks && !(table->marks & table->assumed)) {
        table->assumed = 0;
        return table_fail(table, error,
                          "%.80s is \"%.80s\", so the other mark on line %ld was no decimal one: "
                          "save the file with decimal points and no thousands separators",
                          table_column_name(table, column), text, table->assumption_line);
    }
    *value = numeral.value;
    return true;
}
