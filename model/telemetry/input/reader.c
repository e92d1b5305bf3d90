#include "model/telemetry/input/reader.h"

#include "common/base/hash.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "model/telemetry/input/layout.h"
#include "model/telemetry/input/timestamp.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char default_node_name[] = "node";

enum { TAG_SLOTS = 1024 };

// The InfluxDB tags under which a node's field was last seen.
typedef struct {
    uint64_t field, tags;
} TagSlot;

typedef struct {
    Table *table;
    Catalog *catalog;
    const SampleSink *sink;
    TableLayout layout;
    int file_node;        // from the path, or -1
    int64_t first_row_id; // of this file
    double time;          // of the current row
    int row_node;         // of the current row; -1 until it is needed
    long bad_rows;
    bool stopped;
    TagSlot tag_slots[TAG_SLOTS];
} TelemetryReader;

static bool at_line(const TelemetryReader *reader, Error *error) {
    return error_context(error, "%s: line %ld", table_name(reader->table),
                         table_line(reader->table));
}

// Between the years 1982 and 2119, as a spreadsheet counts days.
static bool is_spreadsheet_date(const TelemetryReader *reader, double number) {
    return reader->catalog->row_id == reader->first_row_id && number > 30000 && number < 80000;
}

static bool read_epoch(TelemetryReader *reader, double number, Error *error) {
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
    return timestamp_from_epoch(number, &reader->time, error);
}

static bool read_time(TelemetryReader *reader, Error *error) {
    const TableLayout *layout = &reader->layout;
    const char *format = reader->catalog->data.time_format;
    const char *text = table_text(reader->table, layout->time);
    if (table_is_missing(reader->table, layout->time)) {
        return error_usage(error, "the time is missing");
    }
    if (layout->date >= 0) {
        char *joined = text_format("%s %s", table_text(reader->table, layout->date), text);
        bool ok = timestamp_parse(joined, format, &reader->time, error);
        free(joined);
        return ok;
    }
    double number = 0;
    if (!format && !strchr(text, ':') &&
        table_number(reader->table, layout->time, &number, error)) {
        return read_epoch(reader, number, error);
    }
    return timestamp_parse(text, format, &reader->time, error);
}

static bool find_row_node(TelemetryReader *reader, Error *error) {
    if (reader->row_node >= 0) {
        return true;
    }
    int column = reader->layout.node;
    if (column < 0 && reader->file_node >= 0) {
        reader->row_node = reader->file_node;
        return true;
    }
    const char *name = column < 0 ? default_node_name : table_text(reader->table, column);
    if (!*name) {
        return table_fail(reader->table, error, "the node is missing");
    }
    return catalog_node(reader->catalog, name, &reader->row_node, error) || at_line(reader, error);
}

// Without times, each row that concerns a node is that node's next step.
static void count_row(TelemetryReader *reader, SensorSample *sample) {
    Catalog *catalog = reader->catalog;
    RowCounter *counter = &catalog->row_counters[sample->node];
    if (counter->row_id != catalog->row_id) {
        if (counter->row_id < reader->first_row_id) {
            counter->opening = catalog->row_id;
        }
        counter->row_id = catalog->row_id;
        counter->rows++;
    }
    sample->time = (double)counter->rows;
    sample->first = reader->sink->separate && counter->opening == catalog->row_id;
}

static bool read_label(TelemetryReader *reader, int column, double *value, Error *error) {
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

// NaN where there is nothing to use. A metric that only ever holds text is no feature.
static bool read_value(TelemetryReader *reader, MetricSource *source, int column, double *value,
                       Error *error) {
    if (source->column == LABEL_COLUMN && reader->catalog->data.label) {
        return read_label(reader, column, value, error);
    }
    const char *text = table_text(reader->table, column);
    bool is_number = source->column == LABEL_COLUMN
                         ? read_label(reader, column, value, error)
                         : table_number(reader->table, column, value, error);
    if (!is_number) {
        *value = NAN;
        // A number that is merely ambiguous must not pass for text.
        if (source->column > LABEL_COLUMN || !text[strspn(text, "0123456789+-.,")]) {
            return false;
        }
        if (!source->text_error) {
            source->text_error = text_copy(error->message);
        }
    } else if (!(fabs(*value) <= FLT_MAX)) {
        *value = NAN;
    } else if (source->text_error) {
        error_set(error, ERROR_USAGE, "%s; if \"%s\" is no feature, list those in data.features",
                  source->text_error, source->feature);
        free(source->text_error);
        source->text_error = NULL;
        return false;
    }
    return true;
}

static bool read_cell(TelemetryReader *reader, int source_number, int column, Error *error) {
    MetricSource *source = &reader->catalog->sources[source_number];
    double value = NAN;
    if (!source->feature) {
        return true;
    }
    if (!read_value(reader, source, column, &value, error)) {
        return false;
    }
    if (!isnan(value) && source->column < 0 &&
        !catalog_feature(reader->catalog, source->feature, &source->column, error)) {
        return at_line(reader, error);
    }
    bool usable = !isnan(value) && source->column >= 0;
    if (!usable && reader->layout.time >= 0) {
        return true;
    }
    if (source->node < 0 && !find_row_node(reader, error)) {
        return false;
    }
    SensorSample sample = {.time = reader->time,
                           .value = (float)value,
                           .node = source->node < 0 ? reader->row_node : source->node,
                           .column = (int16_t)source->column};
    if (reader->layout.time < 0) {
        count_row(reader, &sample);
    }
    if (usable && !reader->sink->on_sample(reader->sink->context, &sample)) {
        reader->stopped = true;
    }
    return true;
}

// InfluxDB tells series apart by tags, such as cpu=cpu0, that must not be averaged unnoticed.
static bool check_tags(TelemetryReader *reader, const char *metric, Error *error) {
    static const char *const others[] = {"result", "table", "_start", "_stop", NULL};
    const TableLayout *layout = &reader->layout;
    const char *node = layout->node < 0 ? "" : table_text(reader->table, layout->node);
    TagSlot seen = {.field = hash_text(hash_text(0, node), metric)};
    for (int column = 0; column < table_column_count(reader->table); column++) {
        if (column != layout->time && column != layout->value && layout->sources[column] < 0 &&
            text_find(others, table_column_name(reader->table, column)) < 0) {
            seen.tags = hash_text(seen.tags, table_text(reader->table, column));
        }
    }
    TagSlot *slot = &reader->tag_slots[seen.field % TAG_SLOTS];
    if (slot->field == seen.field && slot->tags != seen.tags) {
        return table_fail(reader->table, error,
                          "\"%s\" comes under several measurements or tags; set data.node, or "
                          "list the columns that tell them apart in data.metric",
                          metric);
    }
    *slot = seen;
    return true;
}

static bool read_long_row(TelemetryReader *reader, Error *error) {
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
    if (influx && reader->catalog->sources[source].column > LABEL_COLUMN &&
        !check_tags(reader, metric, error)) {
        return false;
    }
    return read_cell(reader, source, layout->value, error);
}

static bool read_row(TelemetryReader *reader, Error *error) {
    const TableLayout *layout = &reader->layout;
    reader->catalog->row_id++;
    reader->row_node = -1;
    if (layout->time >= 0 && !read_time(reader, error)) {
        return at_line(reader, error);
    }
    if (layout->value >= 0 && !read_long_row(reader, error)) {
        return false;
    }
    for (int column = 0; column < table_column_count(reader->table); column++) {
        int source = layout->sources[column];
        if (source >= 0 && !read_cell(reader, source, column, error)) {
            return false;
        }
    }
    return true;
}

static bool start_section(TelemetryReader *reader, Error *error) {
    if (!layout_find(&reader->layout, reader->table, reader->catalog, error)) {
        return false;
    }
    Timing timing = reader->layout.time >= 0 ? TIMING_CLOCK : TIMING_ROWS;
    if (reader->catalog->timing != TIMING_UNKNOWN && reader->catalog->timing != timing) {
        return table_fail(reader->table, error,
                          "this table has %s time column, unlike what came before",
                          timing == TIMING_CLOCK ? "a" : "no");
    }
    reader->catalog->timing = timing;
    return true;
}

static bool skip_bad_row(TelemetryReader *reader, const Error *error) {
    if (!reader->sink->on_idle) {
        return false;
    }
    // A feed that has gone wrong must not fill the disk with warnings.
    long count = ++reader->bad_rows;
    if ((count & (count - 1)) == 0) {
        log_warning("%s (bad rows skipped so far: %ld)", error->message, count);
    }
    return true;
}

static bool read_rows(TelemetryReader *reader, Error *error) {
    while (!reader->stopped) {
        TableStep step = table_next(reader->table, error);
        if (step == TABLE_END || step == TABLE_FAILED) {
            return step == TABLE_END;
        }
        if (step == TABLE_HEADER) {
            layout_free(&reader->layout);
            continue;
        }
        if (step == TABLE_ROW && !reader->layout.sources && !start_section(reader, error)) {
            return false;
        }
        if ((step == TABLE_BAD_ROW || !read_row(reader, error)) && !skip_bad_row(reader, error)) {
            return false;
        }
    }
    return true;
}

bool telemetry_read(const char *path, Catalog *catalog, const SampleSink *sink, Error *error) {
    TelemetryReader reader = {
        .catalog = catalog, .sink = sink, .first_row_id = catalog->row_id + 1};
    if (!catalog_match_node(catalog, path, &reader.file_node, NULL, error)) {
        return false;
    }
    TableOptions options = {.sections = true, .on_idle = sink->on_idle, .context = sink->context};
    reader.table = table_open(path, &options, error);
    if (!reader.table) {
        return false;
    }
    bool ok = read_rows(&reader, error);
    layout_free(&reader.layout);
    table_close(reader.table);
    return ok;
}
