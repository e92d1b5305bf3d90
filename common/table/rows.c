#include "common/table/rows.h"

#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/text.h"

#include <csv.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const row_format_names[] = {"table", "csv", "json", "jsonl", NULL};

enum { LONGEST_UNROUNDED = 12 };

typedef struct {
    char *name; // as the format writes it
    int width;
    bool numeric;
} OutputColumn;

struct Rows {
    FILE *out;
    RowFormat format;
    OutputColumn *columns;
    int column_count;
    char **cells; // not yet printed, as the format writes them
    size_t cell_count, cell_capacity;
    long printed; // rows, a header included
};

static char *csv_cell(const char *text) {
    // A spreadsheet would run such a cell as a formula; after an apostrophe it is text.
    char *end = NULL;
    strtod(text, &end);
    bool is_formula = *text && strchr("=+-@\t\r", *text) && *end;
    char *cell = text_format("%s%s", is_formula ? "'" : "", text);
    if (!strpbrk(cell, ",;\"\t\r\n")) {
        return cell;
    }
    size_t size = csv_write(NULL, 0, cell, strlen(cell));
    char *quoted = memory_new(size + 1, 1);
    csv_write(quoted, size, cell, strlen(cell));
    free(cell);
    return quoted;
}

static char *text_cell(RowFormat format, const char *text) {
    if (format == ROWS_TABLE || format == ROWS_CSV) {
        return format == ROWS_TABLE ? text_printable(text) : csv_cell(text);
    }
    cJSON *string = cJSON_CreateString(text);
    char *cell = json_print(string);
    cJSON_Delete(string);
    return cell;
}

// Counts UTF-8 characters.
static int display_width(const char *text) {
    int width = 0;
    for (; *text; text++) {
        width += (*text & 0xc0) != 0x80;
    }
    return width;
}

static void print_aligned(const Rows *rows, int column, const char *cell) {
    int padding = rows->columns[column].width - display_width(cell);
    bool is_last = column + 1 == rows->column_count;
    int before = rows->columns[column].numeric ? padding : 0;
    int after = is_last ? 0 : padding - before + 2;
    fprintf(rows->out, "%*s%s%*s", before, "", cell, after, "");
}

// The header if `cells` is NULL.
static void print_row(Rows *rows, char *const *cells) {
    if (rows->format == ROWS_JSON) {
        fputs(rows->printed ? ",\n" : "[\n", rows->out);
    }
    for (int i = 0; i < rows->column_count; i++) {
        const char *cell = cells ? cells[i] : rows->columns[i].name;
        if (rows->format == ROWS_TABLE) {
            print_aligned(rows, i, cell);
        } else if (rows->format == ROWS_CSV) {
            fprintf(rows->out, "%s%s", i ? "," : "", cell);
        } else {
            fprintf(rows->out, "%s%s: %s", i ? ", " : "{", rows->columns[i].name, cell);
        }
    }
    static const char *const endings[] = {"\n", "\n", "}", "}\n"};
    fputs(endings[rows->format], rows->out);
    rows->printed++;
}

static void print_complete_rows(Rows *rows) {
    size_t width = (size_t)rows->column_count;
    if (width == 0) {
        return;
    }
    if (!rows->printed && (rows->format == ROWS_TABLE || rows->format == ROWS_CSV)) {
        print_row(rows, NULL);
    }
    size_t done = 0;
    for (; done + width <= rows->cell_count; done += width) {
        print_row(rows, rows->cells + done);
    }
    for (size_t i = 0; i < rows->cell_count; i++) {
        if (i < done) {
            free(rows->cells[i]);
        } else {
            rows->cells[i - done] = rows->cells[i];
        }
    }
    rows->cell_count -= done;
}

// Takes ownership of `cell`.
static void add_cell(Rows *rows, char *cell, bool numeric) {
    OutputColumn *column = &rows->columns[rows->cell_count % (size_t)rows->column_count];
    int width = display_width(cell);
    column->width = width > column->width ? width : column->width;
    column->numeric |= numeric;
    rows->cells =
        memory_reserve(rows->cells, &rows->cell_capacity, rows->cell_count + 1, sizeof(char *));
    rows->cells[rows->cell_count++] = cell;
    if (rows->format != ROWS_TABLE && rows->cell_count == (size_t)rows->column_count) {
        print_complete_rows(rows);
    }
}

Rows *rows_open(FILE *out, RowFormat format, const char *const *columns, int count) {
    Rows *rows = memory_new(1, sizeof(Rows));
    *rows = (Rows){.out = out, .format = format, .column_count = count};
    rows->columns = memory_new((size_t)count, sizeof(OutputColumn));
    for (int i = 0; i < count; i++) {
        rows->columns[i].name = text_cell(format, columns[i]);
        rows->columns[i].width = display_width(rows->columns[i].name);
    }
    return rows;
}

static bool is_json(const Rows *rows) {
    return rows->format == ROWS_JSON || rows->format == ROWS_JSONL;
}

void rows_text(Rows *rows, const char *text) {
    const char *empty = is_json(rows) ? "null" : "";
    add_cell(rows, text ? text_cell(rows->format, text) : text_copy(empty), false);
}

void rows_number(Rows *rows, double value) {
    if (isnan(value) || (isinf(value) && is_json(rows))) {
        rows_text(rows, NULL);
    } else if (rows->format == ROWS_TABLE) {
        bool is_large = fabs(value) >= 1e5 && fabs(value) < 1e15;
        add_cell(rows, text_format(is_large ? "%.0f" : "%.5g", value), true);
    } else {
        add_cell(rows, text_copy(text_number(value).text), true);
    }
}

void rows_integer(Rows *rows, int64_t value) {
    add_cell(rows, text_format("%" PRId64, value), true);
}

void rows_json(Rows *rows, const cJSON *value) {
    char *text = json_print(value);
    if (cJSON_IsString(value)) {
        rows_text(rows, value->valuestring);
    } else if (!cJSON_IsNumber(value)) {
        add_cell(rows, is_json(rows) ? text_copy(text) : text_cell(rows->format, text), false);
    } else if (rows->format == ROWS_TABLE && strlen(text) > LONGEST_UNROUNDED &&
               value->valuedouble != rint(value->valuedouble)) {
        rows_number(rows, value->valuedouble);
    } else {
        add_cell(rows, text_copy(text), true);
    }
    free(text);
}

void rows_flush(Rows *rows) {
    print_complete_rows(rows);
    fflush(rows->out);
}

void rows_close(Rows *rows) {
    print_complete_rows(rows);
    if (rows->format == ROWS_JSON) {
        fputs(rows->printed ? "\n]\n" : "[]\n", rows->out);
    }
    fflush(rows->out);
    for (size_t i = 0; i < rows->cell_count; i++) {
        free(rows->cells[i]);
    }
    for (int i = 0; i < rows->column_count; i++) {
        free(rows->columns[i].name);
    }
    free(rows->cells);
    free(rows->columns);
    free(rows);
}

void rows_remark(FILE *out, RowFormat format, const char *text, ...) {
    va_list arguments;
    va_start(arguments, text);
    char *remark = text_format_list(text, arguments);
    va_end(arguments);
    if (format == ROWS_TABLE) {
        char *printable = text_printable(remark);
        fprintf(out, "%s\n", printable);
        free(printable);
    } else {
        log_note("%s", remark);
    }
    free(remark);
}
