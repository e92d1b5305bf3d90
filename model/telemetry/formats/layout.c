#include "model/telemetry/formats/layout.h"

#include "common/base/file.h"
#include "common/base/hash.h"
#include "common/base/rng.h"
#include "common/base/text.h"
#include "common/table/numeral.h"
#include "model/telemetry/formats/column_names.h"
#include "model/telemetry/formats/timestamp.h"
#include "model/telemetry/input/series.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static int find_any(const Table *table, const char *const *names) {
    int column = -1;
    for (; column < 0 && *names; names++) {
        column = table_find(table, *names);
    }
    return column;
}

static bool find_named(const Table *table, const char *key, const char *name, int *column,
                       Error *error) {
    *column = table_find(table, name);
    return *column >= 0 ||
           table_fail(table, error, "there is no column \"%s\", which data.%s names", name, key);
}

// Whatever its name: a date, or a number of this century's seconds under a name that hints at it.
static bool holds_times(const Table *table, int column) {
    const char *name = table_column_name(table, column);
    const char *text = table_text(table, column);
    bool hinted = !*name || strncasecmp(name, "time", 4) == 0 || strcasestr(name, "stamp") ||
                  strcasestr(name, "epoch") || table_same_name(name, "t");
    double seconds = 0;
    Error ignored;
    return timestamp_is_date(text) ||
           (hinted && timestamp_from_epoch(strtod(text, NULL), &seconds, &ignored) &&
            seconds > 9.5e8 && seconds < 4.1e9);
}

// Under a usual name, or else text under one such as "Compute Node".
static int find_node(const Table *table) {
    int found = find_any(table, node_column_names);
    // In LDMS's decomposed tables, an instance is one of a producer's sets of metrics.
    if (found == table_find(table, "instance") && found >= 0 &&
        table_find(table, "producer") >= 0) {
        return table_find(table, "producer");
    }
    for (int column = 0; found < 0 && column < table_column_count(table); column++) {
        const char *last_word = last_word_of(table_column_name(table, column));
        if (text_find_any_case(node_column_names, last_word) >= 0 &&
            !table_is_missing(table, column) &&
            isalpha((unsigned char)table_text(table, column)[0])) {
            found = column;
        }
    }
    return found;
}

static bool find_time(TableLayout *layout, const Table *table, const TelemetryData *data,
                      Error *error) {
    layout->time = find_any(table, time_column_names);
    if (data->time && !find_named(table, "time", data->time, &layout->time, error)) {
        return false;
    }
    for (int column = 0; layout->time < 0 && column < table_column_count(table); column++) {
        if (holds_times(table, column)) {
            layout->time = column;
        }
    }
    layout->date = table_find(table, "date");
    if (layout->date >= 0) {
        const char *time = table_text(table, layout->time);
        if (layout->date == layout->time || timestamp_is_date(time) || !strchr(time, ':')) {
            layout->date = -1;
        }
    }
    return true;
}

static bool find_metric(TableLayout *layout, const Table *table, const TelemetryData *data,
                        Error *error) {
    layout->value = find_any(table, value_column_names);
    if (layout->value < 0) {
        return true;
    }
    const cJSON *name = NULL;
    cJSON_ArrayForEach(name, data->metric) {
        if (layout->metric_count == LAYOUT_MAX_METRIC_COLUMNS) {
            return error_usage(error, "data.metric: more than %d columns", layout->metric_count);
        }
        if (!find_named(table, "metric", name->valuestring, &layout->metric[layout->metric_count++],
                        error)) {
            return false;
        }
    }
    if (layout->metric_count == 0) {
        layout->metric[0] = find_any(table, metric_column_names);
        layout->metric_count = layout->metric[0] >= 0;
    }
    if (layout->metric_count == 0) {
        layout->value = -1;
    }
    return layout->value < 0 || layout->time >= 0 ||
           table_fail(table, error, "a table of metrics and values needs a time; set data.time");
}

// A first row of data passes for names if it starts with one, as "n1,1700000000,48.5" does.
static bool lacks_header(const Table *table) {
    int numbers = 0;
    for (int column = 0; column < table_column_count(table); column++) {
        const char *name = table_column_name(table, column);
        Numeral numeral;
        bool is_number = numeral_parse(name, &numeral) || timestamp_is_date(name);
        const char *cell = table_text(table, column);
        if (!table_is_missing(table, column) &&
            is_number != (numeral_parse(cell, &numeral) || timestamp_is_date(cell))) {
            return false;
        }
        numbers += is_number;
    }
    return numbers > 0;
}

// `sadf -d` starts each row with the host, the interval and the time, and then any device.
static int find_sadf_interval(const Table *table) {
    bool has_host = table_find(table, "hostname") >= 0 || table_find(table, "# hostname") >= 0;
    return has_host && table_find(table, "timestamp") >= 0 ? table_find(table, "interval") : -1;
}

static int find_sadf_device(const Table *table) {
    static const char *const devices[] = {"CPU",        "DEV",    "IFACE", "INTR", "TTY",
                                          "FAN",        "IN",     "TEMP",  "BAT",  "FILESYSTEM",
                                          "MOUNTPOINT", "FCHOST", NULL};
    for (int column = 0; column < table_column_count(table); column++) {
        if (text_find(devices, table_column_name(table, column)) >= 0) {
            return column;
        }
    }
    return -1;
}

// The name of the first column that is the report's own.
static const char *sadf_report(const TableLayout *layout, const Table *table) {
    int column = 0;
    while (column == layout->node || column == layout->time || column == layout->interval) {
        column++;
    }
    return table_column_name(table, column);
}

// These types are counters, unless StoreRates is on: then their values have decimals.
static bool is_collectd_counter(const Table *table, int column, const char *prefix) {
    static const char *const types[] = {"cpu",          "contextswitch", "fork_rate", "irq",
                                        "if_octets",    "if_packets",    "if_errors", "if_dropped",
                                        "disk_octets",  "disk_ops",      "disk_time", "disk_merged",
                                        "disk_io_time", "swap_io",       NULL};
    const char *name = path_name(prefix);
    char *type = text_format("%.*s", (int)strcspn(name, "-"), name);
    const char *cell = table_text(table, column);
    bool counts = text_find(types, type) >= 0 && *cell && !cell[strspn(cell, "0123456789")];
    free(type);
    return counts;
}

// collectd writes HOST/PLUGIN/TYPE-DATE. Sets the host, and returns "PLUGIN/TYPE" or else NULL.
static char *read_collectd_path(TableLayout *layout, const Table *table,
                                const PointReader *reader) {
    char *stem = reader_file_stem(reader);
    char *folder = path_folder(reader->path);
    char *plugin = realpath(folder, NULL);
    const char *date = path_name(reader->path) + strlen(stem);
    char *prefix = NULL;
    if (plugin && table_find(table, "epoch") == 0 && date[0] == '-' && layout->node < 0 &&
        !strcasestr(date, ".csv")) {
        char *host = path_folder(plugin);
        layout->host = text_copy(path_name(host));
        prefix = text_format("%s/%s", path_name(plugin), stem);
        free(host);
    }
    free(stem);
    free(folder);
    free(plugin);
    return prefix;
}

// Where each file holds one metric under the header "value", only the file's name tells them apart.
static char *metric_of(const Table *table, int column, const PointReader *reader,
                       const char *prefix) {
    const char *name = table_column_name(table, column);
    if (column == find_any(table, value_column_names)) {
        return prefix ? text_copy(prefix) : reader_file_stem(reader);
    }
    return prefix ? text_format("%s.%s", prefix, name) : text_copy(name);
}

static bool has_other_role(const TableLayout *layout, int column) {
    for (int i = 0; i < layout->metric_count; i++) {
        if (column == layout->metric[i]) {
            return true;
        }
    }
    return column == layout->time || column == layout->date || column == layout->node ||
           column == layout->value;
}

// store_function_csv gives the time since the last row.
static bool is_ldms_interval(const Table *table, const char *name) {
    return (text_equal(name, "DT") || text_equal(name, "DT_usec")) &&
           table_find(table, "DT_usec") >= 0;
}

// A feature that data.features or a state names is one, whatever its name suggests.
static SourceKind kind_of(const TableLayout *layout, const Table *table, const Catalog *catalog,
                          const MetricSource *source, int column) {
    const char *name = table_column_name(table, column);
    const char *entry = catalog_listed(catalog, catalog->data.features, source->feature);
    bool is_feature = source->has_numbers || (entry && table_same_name(entry, source->feature));
    if (source->column == LABEL_COLUMN || (is_feature && layout->value < 0)) {
        return source->kind;
    }
    bool is_new = !catalog->literal || layout->value >= 0;
    if ((names_bookkeeping(name) && (is_new || !table_same_name(name, "Time_usec"))) ||
        (is_new && (column == layout->interval || is_ldms_interval(table, name)))) {
        return SOURCE_BOOKKEEPING;
    }
    if (column == layout->measurement || (layout->value >= 0 && layout->measurement >= 0)) {
        return SOURCE_TAG;
    }
    bool is_whole = !strpbrk(table_text(table, column), ".,") ||
                    text_ends_with(table_text(table, column), ".0") ||
                    strchr(table_text(table, column), ':');
    if (table_same_name(name, "index") ||
        (is_new && (column == layout->device || (names_identifier(name) && is_whole)))) {
        return SOURCE_IDENTIFIER;
    }
    return layout->value >= 0 && !source->has_numbers ? SOURCE_UNWANTED : source->kind;
}

static bool find_source(TableLayout *layout, const Table *table, const PointReader *reader,
                        const char *prefix, int column, Error *error) {
    Catalog *catalog = reader->catalog;
    const char *name = table_column_name(table, column);
    char *metric = metric_of(table, column, reader, prefix);
    bool ok = catalog_source(catalog, metric, &layout->sources[column], error);
    // Two of sadf's reports have a "retrans/s".
    if (ok && layout->interval >= 0 && column != layout->interval && layout->device < 0) {
        uint64_t *section = &catalog->sources[layout->sources[column]].section;
        uint64_t own = hash_text(0, sadf_report(layout, table));
        *section = *section ? *section : own;
        if (*section != own) {
            free(metric);
            metric = text_format("%s.%s", sadf_report(layout, table), name);
            ok = catalog_source(catalog, metric, &layout->sources[column], error);
        }
    }
    free(metric);
    if (!ok) {
        return error_context(error, "%s", table_name(table));
    }
    MetricSource *source = &catalog->sources[layout->sources[column]];
    source->kind = kind_of(layout, table, catalog, source, column);
    source->is_counter |= prefix && is_collectd_counter(table, column, prefix);
    // A spreadsheet pads a table with columns that have neither name nor values.
    source->is_reported |= !*name && table_is_missing(table, column);
    layout->shape += *name ? rng_derive(0, layout->sources[column]) : 0;
    return source->kind != SOURCE_METRIC || table_find(table, name) == column ||
           error_usage(error, "%s: two columns are named \"%s\"", table_name(table), name);
}

static bool find_sources(TableLayout *layout, const Table *table, const PointReader *reader,
                         Error *error) {
    int count = table_column_count(table);
    char *prefix = read_collectd_path(layout, table, reader);
    layout->sources = memory_new(count, sizeof *layout->sources);
    bool ok = true;
    for (int column = 0; ok && column < count; column++) {
        layout->sources[column] = -1;
        ok = has_other_role(layout, column) ||
             find_source(layout, table, reader, prefix, column, error);
    }
    free(prefix);
    return ok;
}

static void note_origins(const TableLayout *layout, const Table *table, const PointReader *reader) {
    Catalog *catalog = reader->catalog;
    const int columns[] = {layout->date, layout->time, layout->node};
    for (int i = 0; i < COUNT_OF(columns); i++) {
        if (columns[i] >= 0) {
            catalog_note_origin(columns[i] == layout->node ? &catalog->node_origins
                                                           : &catalog->time_origins,
                                "the column", table_column_name(table, columns[i]));
        }
    }
    if (layout->host && !reader->file_node) {
        catalog_note_origin(&catalog->node_origins, "collectd's folders", NULL);
    }
}

bool layout_find(TableLayout *layout, const Table *table, const PointReader *reader, Error *error) {
    const TelemetryData *data = &reader->catalog->data;
    *layout = (TableLayout){.node = find_node(table),
                            .measurement = table_find(table, "_measurement"),
                            .interval = find_sadf_interval(table)};
    layout->device = layout->interval >= 0 ? find_sadf_device(table) : -1;
    if (!data->columns && lacks_header(table)) {
        return error_usage(error, "%s: found no header; name its columns in data.columns",
                           table_name(table));
    }
    bool ok = (!data->node || find_named(table, "node", data->node, &layout->node, error)) &&
              find_time(layout, table, data, error) && find_metric(layout, table, data, error) &&
              find_sources(layout, table, reader, error);
    note_origins(layout, table, reader);
    return ok;
}

void layout_free(TableLayout *layout) {
    free(layout->sources);
    free(layout->host);
    *layout = (TableLayout){0};
}
