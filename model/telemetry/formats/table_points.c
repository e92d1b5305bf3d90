// Points from tables as people export them: wide, long, one metric a file, or InfluxDB's.
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/table/numeral.h"
#include "model/telemetry/formats/layout.h"
#include "model/telemetry/formats/timestamp.h"
#include "model/telemetry/formats/units.h"
#include "model/telemetry/input/series.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Further to the right, a column that is not watched is not kept as a possible key either.
enum { KEY_COLUMNS = 24, MAX_NUMBER_LENGTH = 64 };

typedef struct {
    PointReader *points;
    Catalog *catalog;
    Table *table;
    TableLayout layout;
    long rows;
    const char *time_format; // NULL where any will do
} TableReader;

static bool at_line(const TableReader *reader, Error *error) {
    return error_context(error, "%s: line %ld", table_name(reader->table),
                         table_line(reader->table));
}

// Between the years 1982 and 2119, as a spreadsheet counts days.
static bool is_spreadsheet_date(const TableReader *reader, double number) {
    return reader->rows == 1 && number > 30000 && number < 80000;
}

static bool read_epoch(TableReader *reader, double number, Error *error) {
    const char *text = table_text(reader->table, reader->layout.time);
    if (is_spreadsheet_date(reader, number)) {
        return error_usage(error,
                           "the time %s looks like a spreadsheet's count of days; save dates, or "
                           "for seconds set data.time_format to \"%%s\"",
                           text);
    }
    if (strpbrk(text, "eE") && strlen(text) <= strlen("1.23456E+12") && number > 1e8) {
        return error_usage(
            error, "the time %s was rounded, as spreadsheets do; save all its digits", text);
    }
    return timestamp_from_epoch(number, &reader->points->point.time, error);
}

// As `date +%Y%m%d%H%M%S` writes. Taken for an epoch number, it would lie in the 27th century.
static const char *find_compact_format(const char *text) {
    size_t digits = strspn(text, "0123456789");
    const char *format = digits == 14 ? "%Y%m%d%H%M%S" : "%Y%m%d%H%M";
    double seconds = 0;
    Error ignored;
    bool fits = (digits == 12 || digits == 14) && text_starts_with(text, "20") &&
                timestamp_parse(text, format, &seconds, &ignored);
    return fits ? format : NULL;
}

static bool read_time(TableReader *reader, Error *error) {
    const TableLayout *layout = &reader->layout;
    const char *format = reader->time_format;
    const char *text = table_text(reader->table, layout->time);
    if (table_is_missing(reader->table, layout->time)) {
        return error_usage(error, "the time is missing");
    }
    if (layout->date >= 0) {
        char *joined = text_format("%s %s", table_text(reader->table, layout->date), text);
        bool ok = timestamp_parse(joined, format, &reader->points->point.time, error);
        free(joined);
        return ok;
    }
    double number = 0;
    if (!format && !strchr(text, ':') &&
        table_number(reader->table, layout->time, &number, error)) {
        return read_epoch(reader, number, error);
    }
    return timestamp_parse(text, format, &reader->points->point.time, error);
}

static bool read_label(TableReader *reader, int column, double *value, Error *error) {
    static const char *const words[] = {"false",  "true",    "no",      "yes",
                                        "normal", "anomaly", "healthy", "anomalous"};
    for (int i = 0; i < COUNT_OF(words); i++) {
        if (table_same_name(table_text(reader->table, column), words[i])) {
            *value = i % 2;
            return true;
        }
    }
    return table_number(reader->table, column, value, error);
}

// nvidia-smi's "[N/A]" and "[Not Supported]", and what Grafana and ipmitool print for no value.
static bool says_missing(const char *text) {
    static const char *const words[] = {"undefined",     "No data",       "no reading", "ERR!",
                                        "Unknown Error", "Not Supported", NULL};
    return (text[0] == '[' && text_ends_with(text, "]")) || text_find_any_case(words, text) >= 0;
}

typedef enum { CELL_NUMBER, CELL_TEXT, CELL_WRONG } CellOutcome;

// For a cell that is no plain number, as the error says.
static CellOutcome read_with_unit(TableReader *reader, MetricSource *source, int column,
                                  double *value, Error *error) {
    const char *text = table_text(reader->table, column);
    size_t length = 0;
    Unit unit;
    *value = NAN;
    if (says_missing(text)) {
        return CELL_NUMBER;
    }
    // A number that is merely ambiguous must not pass for text.
    if (!text[strspn(text, "0123456789+-.,")] && numeral_parse(text, &(Numeral){0})) {
        return CELL_WRONG;
    }
    char number[MAX_NUMBER_LENGTH];
    if (reader->catalog->literal || source->text_error || !unit_split(text, &length, &unit) ||
        snprintf(number, sizeof number, "%.*s", (int)length, text) >= MAX_NUMBER_LENGTH ||
        !numeral_parse(number, &(Numeral){0})) {
        return CELL_TEXT;
    }
    if (source->unit && unit.base && source->unit != unit.base) {
        table_set_error(reader->table, error,
                        "%.80s is \"%.80s\", in another unit than before; export plain numbers "
                        "(in Grafana, with \"Formatted data\" off)",
                        source->feature, text);
        return CELL_WRONG;
    }
    source->unit = unit.base ? unit.base : source->unit;
    if (!table_number_in(reader->table, column, number, value, error)) {
        return CELL_WRONG;
    }
    *value *= unit.scale / unit_scale_in_name(source->feature);
    return CELL_NUMBER;
}

static CellOutcome read_number(TableReader *reader, MetricSource *source, int column, double *value,
                               Error *error) {
    if (source->column == LABEL_COLUMN) {
        bool ok = read_label(reader, column, value, error);
        return ok ? CELL_NUMBER : (reader->catalog->data.label ? CELL_WRONG : CELL_TEXT);
    }
    return table_number(reader->table, column, value, error)
               ? CELL_NUMBER
               : read_with_unit(reader, source, column, value, error);
}

// A metric that only ever holds text is no feature, and may be a key.
static bool read_metric(TableReader *reader, int number, int column, Error *error) {
    MetricSource *source = &reader->catalog->sources[number];
    Point *point = &reader->points->point;
    double value = NAN;
    CellOutcome outcome = read_number(reader, source, column, &value, error);
    if (outcome == CELL_WRONG || (outcome == CELL_TEXT && source->has_numbers)) {
        return false;
    }
    if (outcome == CELL_TEXT) {
        source->text_error = source->text_error ? source->text_error : text_copy(error->message);
        if (column != reader->layout.value) {
            point_add_text(point, number, table_text(reader->table, column));
        }
        return true;
    }
    value = reader->catalog->literal && fabs(value) > FLT_MAX ? NAN : value;
    if (!isnan(value) && source->text_error) {
        error_set(error, ERROR_USAGE, "%s; if \"%s\" is no feature, list those in data.features",
                  source->text_error, source->feature);
        free(source->text_error);
        source->text_error = NULL;
        return false;
    }
    source->has_numbers |= !isnan(value) && source->column != LABEL_COLUMN;
    if (!isnan(value) || reader->layout.time < 0) {
        point_add_number(point, number, value);
    }
    return true;
}

// Of a column that is not watched, whole numbers and texts may tell series apart.
static void read_possible_key(TableReader *reader, int number, int column) {
    MetricSource *source = &reader->catalog->sources[number];
    const char *text = table_text(reader->table, column);
    Point *point = &reader->points->point;
    bool is_name = source->kind != SOURCE_UNWANTED || source->key >= KEY_FOUND;
    if (column == reader->layout.device) {
        // sadf calls the sum over all devices -1.
        if (text_equal(text, "-1")) {
            return;
        }
        source->key = KEY_DECLARED;
    }
    if (table_is_missing(reader->table, column) || (!is_name && column >= KEY_COLUMNS)) {
        return;
    }
    size_t digits = strspn(text, "0123456789");
    bool is_whole = !text[digits] && digits < 10 && (text[0] != '0' || digits == 1);
    if (is_whole && source->kind != SOURCE_TAG && reader->layout.measurement < 0) {
        point_add_number(point, number, strtod(text, NULL));
    } else if (is_name || !strchr("0123456789+-.", text[0]) || strchr(text, ':')) {
        point_add_text(point, number, text);
    }
}

static bool read_cell(TableReader *reader, int number, int column, Error *error) {
    const MetricSource *source = &reader->catalog->sources[number];
    bool is_value = column == reader->layout.value;
    if (source->kind == SOURCE_METRIC && (is_value || source->key < KEY_FOUND) &&
        (is_value || reader->layout.value < 0 || source->column == LABEL_COLUMN)) {
        return read_metric(reader, number, column, error);
    }
    if (!is_value && source->kind != SOURCE_BOOKKEEPING) {
        read_possible_key(reader, number, column);
    }
    return true;
}

static bool read_long_row(TableReader *reader, Error *error) {
    const TableLayout *layout = &reader->layout;
    bool influx = layout->measurement >= 0 && !reader->catalog->data.metric;
    char metric[CATALOG_MAX_NAME + 2] = "";
    for (int i = 0; i < layout->metric_count; i++) {
        const char *part = table_text(reader->table, layout->metric[i]);
        if (influx && text_equal(part, "value")) {
            part = table_text(reader->table, layout->measurement);
        }
        size_t length = strlen(metric);
        snprintf(metric + length, sizeof metric - length, "%s%s", length && *part ? "." : "", part);
    }
    int source = 0;
    if (!*metric) {
        return table_fail(reader->table, error, "the metric's name is missing");
    }
    if (!catalog_source(reader->catalog, metric, &source, error)) {
        return at_line(reader, error);
    }
    reader->points->point.shape = source;
    return read_cell(reader, source, layout->value, error);
}

static bool needs_node(const Catalog *catalog, const Point *point) {
    for (const PointCell *cell = point->cells; cell < point->cells + point->count; cell++) {
        const MetricSource *source = &catalog->sources[cell->source];
        if (!cell->text && source->kind == SOURCE_METRIC && source->node < 0) {
            return true;
        }
    }
    return false;
}

static bool read_row(TableReader *reader, Error *error) {
    const TableLayout *layout = &reader->layout;
    Point *point = &reader->points->point;
    point->count = 0;
    point->time = (double)++reader->rows;
    point->shape = layout->time >= 0 ? layout->shape : layout->shape + reader->points->sink->file;
    point->has_tags = layout->measurement >= 0;
    point->node = reader->points->file_node ? reader->points->file_node : layout->host;
    point->node = layout->node >= 0 ? table_text(reader->table, layout->node) : point->node;
    if (layout->time >= 0 && !read_time(reader, error)) {
        return at_line(reader, error);
    }
    if (layout->value >= 0 && !read_long_row(reader, error)) {
        return false;
    }
    // A long table's other cells say nothing without the value.
    bool is_empty = layout->value >= 0 && point->count == 0;
    for (int column = 0; column < table_column_count(reader->table); column++) {
        int source = layout->sources[column];
        if (source >= 0 && (!is_empty || reader->catalog->sources[source].column == LABEL_COLUMN) &&
            !read_cell(reader, source, column, error)) {
            return false;
        }
    }
    if (point->node && !*point->node && needs_node(reader->catalog, point)) {
        return table_fail(reader->table, error, "the node is missing");
    }
    return point->count == 0 || reader_emit(reader->points, error) || at_line(reader, error);
}

static bool start_section(TableReader *reader, Error *error) {
    if (!layout_find(&reader->layout, reader->table, reader->points, error)) {
        return false;
    }
    int time = reader->layout.time;
    reader->time_format = reader->catalog->data.time_format;
    if (!reader->time_format && time >= 0 && !reader->catalog->literal) {
        reader->time_format = find_compact_format(table_text(reader->table, time));
    }
    return reader_set_timing(reader->points, time >= 0 ? TIMING_CLOCK : TIMING_ROWS, error) ||
           at_line(reader, error);
}

// With -h, sadf repeats the columns before "[...]" for each device, and does not say how often.
static void explain_bad_row(const Table *table, Error *error) {
    for (int column = 0; column < table_column_count(table); column++) {
        if (text_ends_with(table_column_name(table, column), "[...]")) {
            table_set_error(table, error, "the row holds several devices; run sadf -d without -h");
        }
    }
}

static bool read_rows(TableReader *reader, Error *error) {
    while (!reader->points->stopped) {
        TableStep step = table_next(reader->table, error);
        if (step == TABLE_END || step == TABLE_FAILED) {
            return step == TABLE_END;
        }
        if (step == TABLE_HEADER) {
            layout_free(&reader->layout);
            continue;
        }
        if (step == TABLE_BAD_ROW) {
            explain_bad_row(reader->table, error);
        }
        if (step == TABLE_ROW && !reader->layout.sources && !start_section(reader, error)) {
            return false;
        }
        if ((step == TABLE_BAD_ROW || !read_row(reader, error)) &&
            !reader_skip_bad_row(reader->points, error)) {
            return false;
        }
    }
    return true;
}

// sadf marks a restart or a comment with an interval of -1.
static bool is_sadf_remark(const char *line) {
    const char *interval = strchr(line, ';');
    return interval && text_starts_with(interval, ";-1;") &&
           (strstr(line, ";LINUX-RESTART") || strstr(line, ";COM "));
}

// With altheader, LDMS writes the header of NAME or NAME.EPOCH to NAME.HEADER or NAME.HEADER.EPOCH.
static Table *open_ldms_header(const char *path) {
    const char *epoch = strrchr(path_name(path), '.');
    if (!epoch || epoch[1 + strspn(epoch + 1, "0123456789")]) {
        epoch = path + strlen(path);
    }
    char *beside = text_format("%.*s.HEADER%s", (int)(epoch - path), path, epoch);
    Error ignored;
    Table *header = access(beside, R_OK) == 0 ? table_open(beside, NULL, &ignored) : NULL;
    free(beside);
    return header;
}

static Table *open_table(PointReader *points, Error *error) {
    const cJSON *columns = points->catalog->data.columns;
    Table *header = open_ldms_header(points->path);
    int count = header ? table_column_count(header) : cJSON_GetArraySize(columns);
    const char **names = memory_new(count + 1, sizeof *names);
    const cJSON *column = columns ? columns->child : NULL;
    for (int i = 0; i < count && (header || column); i++) {
        names[i] = header ? table_column_name(header, i) : column->valuestring;
        column = column ? column->next : NULL;
    }
    points->records.skips = is_sadf_remark;
    TableOptions options = {.sections = true, .column_names = count > 0 ? names : NULL};
    Table *table = table_open_records(points->name, &points->records, &options, error);
    points->records = (TextRecordReader){0};
    if (!table && strstr(error->message, "found no header")) {
        char *reason = text_copy(error->message);
        error_set(error, ERROR_USAGE, "%s; if it has none, name its columns in data.columns",
                  reason);
        free(reason);
    }
    table_close(header);
    free(names);
    return table;
}

bool read_table_points(PointReader *reader, Error *error) {
    TableReader table = {
        .points = reader, .catalog = reader->catalog, .table = open_table(reader, error)};
    bool ok = table.table && read_rows(&table, error);
    layout_free(&table.layout);
    table_close(table.table);
    return ok;
}
