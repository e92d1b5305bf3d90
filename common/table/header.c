#include "common/table/header.h"

#include "common/base/text.h"
#include "common/table/numeral.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

// The earlier wins a tie: a comma is also a decimal mark, and turns up in names.
static const char separators[] = "\t;|,";

typedef struct {
    TableHeader *header;
    const char *const *known;
    bool has_candidate; // `header` holds a row of names that awaits a row of data
    Cells scratch;
} HeaderSearch;

bool header_may_be_comment(const TextRecord *record) {
    static const char *const errors[] = {"#N/A",   "#DIV/0!", "#VALUE!", "#REF!",
                                         "#NAME?", "#NUM!",   "#NULL!"};
    bool is_comment = record->text[0] == '#';
    for (int i = 0; is_comment && i < COUNT_OF(errors); i++) {
        is_comment = !text_starts_with(record->text, errors[i]);
    }
    return is_comment;
}

bool header_is_annotation(const TextRecord *record) {
    const char *text = record->text + (record->text[0] == '"');
    return text[0] == '#' &&
           (text_starts_with(text, "#datatype") || text_starts_with(text, "#group") ||
            text_starts_with(text, "#default"));
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

bool header_tidy(Cells *names, Error *error) {
    if (cells_width(names) == 0) {
        return error_usage(error, "the header names no column");
    }
    char *first = names->items[0];
    if (first[0] == '#' && first[1] != '\0') {
        names->items[0] += 1 + strspn(first + 1, " ");
    }
    char **sorted = memory_copy(names->items, names->count, sizeof *sorted);
    qsort(sorted, names->count, sizeof *sorted, compare_names);
    bool unique = true;
    for (int i = 1; unique && i < names->count; i++) {
        if (sorted[i][0] != '\0' && text_equal(sorted[i - 1], sorted[i])) {
            unique = error_usage(error, "two columns are named \"%.80s\"", sorted[i]);
        }
    }
    free(sorted);
    return unique;
}

// Makes the record the candidate, under the separator that gives it the most cells.
static bool split_candidate(HeaderSearch *search, const TextRecord *record, Error *error) {
    TableHeader *header = search->header;
    int most = 0;
    header->separator = ',';
    for (const char *separator = separators; *separator; separator++) {
        if (strchr(record->text, *separator) &&
            cells_split(&search->scratch, record, *separator, error) &&
            search->scratch.count > most) {
            most = search->scratch.count;
            header->separator = *separator;
        }
    }
    header->line = record->line;
    return cells_split(&header->names, record, header->separator, error);
}

bool header_same_name(const char *a, const char *b) {
    static const char gaps[] = " -_";
    while (*a && *b) {
        if (tolower((unsigned char)*a) == tolower((unsigned char)*b) && !strchr(gaps, *a)) {
            a++;
            b++;
        } else if (strchr(gaps, *a) && strchr(gaps, *b)) {
            a += strspn(a, gaps);
            b += strspn(b, gaps);
        } else {
            return false;
        }
    }
    return *a == *b;
}

static bool has_known_name(const Cells *cells, const char *const *known) {
    for (; *known; known++) {
        for (int i = 0; i < cells->count; i++) {
            if (header_same_name(cells->items[i], *known)) {
                return true;
            }
        }
    }
    return false;
}

// A number or a date.
static bool looks_like_value(const char *text) {
    return isdigit((unsigned char)text[strspn(text, "+-.,")]);
}

static bool has_value(const Cells *cells) {
    for (int i = 0; i < cells->count; i++) {
        if (looks_like_value(cells->items[i])) {
            return true;
        }
    }
    return false;
}

static int count_numbers(const Cells *cells) {
    int count = 0;
    for (int i = 0; i < cells->count; i++) {
        Numeral numeral;
        count += numeral_parse(cells->items[i], &numeral);
    }
    return count;
}

static bool looks_like_names(const Cells *cells) {
    for (int i = 0; i < cells->count; i++) {
        if (cells->items[i][0] != '\0') {
            return !looks_like_value(cells->items[i]);
        }
    }
    return false;
}

// A title has fewer cells than the row below it, or else that row is the header and has no values.
static bool is_data_below(HeaderSearch *search, const TextRecord *record) {
    TableHeader *header = search->header;
    Cells *row = &search->scratch;
    Error ignored;
    Numeral numeral;
    if (header->names.count == 1 && numeral_parse(record->text, &numeral)) {
        header->separator = ';'; // so that a decimal comma splits nothing
    }
    if (!cells_split(row, record, header->separator, &ignored)) {
        return false;
    }
    int filled = cells_filled(&header->names);
    int width = cells_width(&header->names);
    if (filled == 1) {
        return cells_width(row) == width && numeral_parse(row->items[width - 1], &numeral);
    }
    // An index column, as pandas writes it, has no name.
    if (cells_filled(row) <= filled + 1 && cells_width(row) <= width && row->count >= width) {
        return count_numbers(row) > 0 || (has_value(row) && !looks_like_names(row));
    }
    // A first row that does not fit is reported as such, rather than taken for more of the title.
    return !has_value(&header->names) && row->count > 1 &&
           count_numbers(row) * 2 > cells_filled(row);
}

static bool is_unit(const char *text) {
    static const char *const units[] = {
        "",    "-",  "%",    "s",   "sec", "ms",    "us",   "ns",    "min",   "h",
        "utc", "w",  "kw",   "mw",  "j",   "kwh",   "v",    "a",     "c",     "k",
        "°c",  "°f", "degc", "rpm", "hz",  "mhz",   "ghz",  "b",     "bytes", "kb",
        "mb",  "gb", "kib",  "mib", "gib", "count", "unit", "units", NULL};
    return text_find_any_case(units, text) >= 0 || text[0] == '[' || text[0] == '(' ||
           text_ends_with(text, "/s");
}

// Any other row of names below a row of names is the header below a title.
static bool is_units_below(HeaderSearch *search, const TextRecord *record) {
    const Cells *names = &search->header->names;
    Cells *row = &search->scratch;
    Error ignored;
    bool is_units = cells_split(row, record, search->header->separator, &ignored) &&
                    row->count == names->count && cells_filled(row) <= cells_filled(names);
    for (int i = 0; is_units && i < row->count; i++) {
        is_units = is_unit(row->items[i]);
    }
    return is_units && names->count > 1;
}

// For a header behind a "#", as sadf writes it, below a title that was padded with separators.
static bool is_header_below_title(HeaderSearch *search, const TextRecord *record) {
    const Cells *title = &search->header->names;
    Cells *row = &search->scratch;
    Error ignored;
    return cells_split(row, record, search->header->separator, &ignored) &&
           row->count >= title->count && cells_filled(row) > 2 * cells_filled(title) &&
           cells_width(title) < title->count;
}

static bool is_blank(const TextRecord *record) {
    return record->text[strspn(record->text, " \t;|,\"")] == '\0';
}

// Whether the header is now known.
static bool consider(HeaderSearch *search, const TextRecord *record, Error *problem) {
    if (is_blank(record) || header_is_annotation(record)) {
        return false;
    }
    TableHeader *header = search->header;
    bool is_comment = header_may_be_comment(record);
    if (search->has_candidate && is_units_below(search, record)) {
        return false;
    }
    if (search->has_candidate && !text_starts_with(record->text, "# ") &&
        is_data_below(search, record)) {
        header->first_row = *record;
        return true;
    }
    // A comment below a row of several names does not displace it.
    if (is_comment && search->has_candidate && header->names.count > 1 &&
        !is_header_below_title(search, record) && header->names.items[0][0] != '#') {
        return false;
    }
    Error error;
    if (!split_candidate(search, record, &error)) {
        search->has_candidate = false;
        error_set(problem, ERROR_USAGE, "line %ld: %s", record->line, error.message);
        return false;
    }
    search->has_candidate = !search->known && looks_like_names(&header->names);
    return search->known && has_known_name(&header->names, search->known);
}

static bool fail_to_find(const HeaderSearch *search, long lines, Error *error) {
    if (lines == 0) {
        return error_usage(error, "the file is empty");
    }
    if (!search->known) {
        return error_usage(
            error,
            "found no header in the first %ld lines: expected a row of column "
            "names, then rows with as many cells, split by commas, semicolons or tabs",
            lines);
    }
    char *names = text_alternatives(search->known);
    error_set(error, ERROR_USAGE,
              "found no header in the first %ld lines: expected a column named %s, among cells "
              "split by commas, semicolons or tabs",
              lines, names);
    free(names);
    return false;
}

static bool search_records(HeaderSearch *search, TextRecordReader *records, Error *error) {
    Error problem = {0};
    TextRecord record;
    for (int count = 0; count <= TABLE_MAX_TITLE_LINES + 1; count++) {
        TableStep step = records_next(records, &record, error);
        if (step == TABLE_FAILED) {
            return record.line == 1 && records->end == 0
                       ? false
                       : error_context(error, "line %ld", record.line);
        }
        if (step == TABLE_END) {
            // A header with no rows, unless a row failed to fit it.
            if (search->has_candidate && cells_filled(&search->header->names) > 1 &&
                !has_value(&search->header->names)) {
                return true;
            }
            break;
        }
        if (step == TABLE_BAD_ROW) {
            error_set(&problem, ERROR_USAGE, "line %ld: %s", record.line, error->message);
        } else if (consider(search, &record, &problem)) {
            return true;
        }
    }
    if (problem.kind != ERROR_NONE) {
        *error = problem;
        return false;
    }
    return fail_to_find(search, records->lines_read, error);
}

bool header_find(TableHeader *header, TextRecordReader *records, const char *const *known,
                 Error *error) {
    HeaderSearch search = {.header = header, .known = known};
    bool found = search_records(&search, records, error);
    cells_free(&search.scratch);
    return found &&
           (header_tidy(&header->names, error) || error_context(error, "line %ld", header->line));
}

bool header_assume(TableHeader *header, TextRecordReader *records, const char *const *names,
                   Error *error) {
    TextRecord record;
    TableStep step;
    do {
        step = records_next(records, &record, error);
    } while (step == TABLE_ROW && (is_blank(&record) || header_may_be_comment(&record)));
    if (step != TABLE_ROW) {
        return step == TABLE_END ? error_usage(error, "the file is empty")
                                 : error_context(error, "line %ld", record.line);
    }
    Cells given = {0};
    for (; names[given.count]; given.count++) {
        given.items = memory_reserve(given.items, &given.capacity, given.count + 1, sizeof(char *));
        given.items[given.count] = text_copy(names[given.count]);
    }
    *header = (TableHeader){cells_copy(&given), ',', record.line, record};
    Cells row = {0};
    Error ignored;
    for (const char *separator = separators; *separator; separator++) {
        bool is_split = cells_split(&row, &record, *separator, &ignored);
        if (is_split && row.count >= given.count && cells_width(&row) <= given.count) {
            header->separator = *separator;
            break;
        }
    }
    cells_free(&row);
    for (int i = 0; i < given.count; i++) {
        free(given.items[i]);
    }
    cells_free(&given);
    return header_tidy(&header->names, error);
}
