#include "model/telemetry/input/layout.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "model/telemetry/input/timestamp.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char *const time_names[] = {
    "_time",        "time",         "timestamp", "time_stamp",  "datetime",
    "date_time",    "ts",           "epoch",     "unix_time",   "time_s",
    "time_ms",      "time_us",      "time_ns",   "timestamp_s", "timestamp_ms",
    "timestamp_us", "timestamp_ns", "date",      NULL};
static const char *const node_names[] = {"node",     "host",      "hostname", "node_name",
                                         "nodename", "node_id",   "server",   "machine",
                                         "instance", "device_id", NULL};
static const char *const metric_names[] = {"_field", "metric",   "metric_name", "sensor", "feature",
                                           "field",  "variable", "name",        NULL};
static const char *const value_names[] = {"_value", "value", "reading", NULL};
// What pandas and InfluxDB add to a table.
static const char *const bookkeeping_names[] = {"",      "Unnamed: 0",   "index", "row",
                                                "step",  "result",       "table", "_start",
                                                "_stop", "_measurement", NULL};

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
    int found = find_any(table, node_names);
    for (int column = 0; found < 0 && column < table_column_count(table); column++) {
        const char *name = table_column_name(table, column);
        const char *last_word = name + strlen(name);
        while (last_word > name && !strchr(" -_.", last_word[-1])) {
            last_word--;
        }
        if (text_find_any_case(node_names, last_word) >= 0 && !table_is_missing(table, column) &&
            isalpha((unsigned char)table_text(table, column)[0])) {
            found = column;
        }
    }
    return found;
}

static bool find_time(TableLayout *layout, const Table *table, const TelemetryData *data,
                      Error *error) {
    layout->time = find_any(table, time_names);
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
    layout->value = find_any(table, value_names);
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
        layout->metric[0] = find_any(table, metric_names);
        layout->metric_count = layout->metric[0] >= 0;
    }
    if (layout->metric_count == 0) {
        layout->value = -1;
    }
    return layout->value < 0 || layout->time >= 0 ||
           table_fail(table, error, "a table of metrics and values needs a time; set data.time");
}

static bool holds_metric(const TableLayout *layout, const Table *table, const Catalog *catalog,
                         int column) {
    const char *name = table_column_name(table, column);
    if (layout->value >= 0) {
        return catalog_is_label(catalog, name);
    }
    for (const char *const *other = bookkeeping_names; *other; other++) {
        if (table_same_name(name, *other)) {
            return false;
        }
    }
    return column != layout->time && column != layout->date && column != layout->node;
}

// Where each file holds one metric under the header "value", only the file's name tells them apart.
static char *metric_of(const Table *table, int column) {
    const char *name = table_column_name(table, column);
    if (column != find_any(table, value_names)) {
        return text_copy(name);
    }
    char *stem = text_copy(path_name(table_name(table)));
    char *extension = strcasestr(stem, ".csv");
    if (extension) {
        *extension = '\0';
    }
    return stem;
}

static bool find_sources(TableLayout *layout, const Table *table, Catalog *catalog, Error *error) {
    int count = table_column_count(table);
    layout->sources = memory_new(count, sizeof *layout->sources);
    for (int column = 0; column < count; column++) {
        layout->sources[column] = -1;
        if (!holds_metric(layout, table, catalog, column)) {
            continue;
        }
        char *metric = metric_of(table, column);
        bool ok = catalog_source(catalog, metric, &layout->sources[column], error);
        free(metric);
        if (!ok) {
            return error_context(error, "%s", table_name(table));
        }
        const char *name = table_column_name(table, column);
        if (!catalog->sources[layout->sources[column]].feature) {
            layout->sources[column] = -1;
        } else if (table_find(table, name) != column) {
            return error_usage(error, "%s: two columns are named \"%s\"", table_name(table), name);
        }
    }
    return true;
}

bool layout_find(TableLayout *layout, const Table *table, Catalog *catalog, Error *error) {
    const TelemetryData *data = &catalog->data;
    *layout =
        (TableLayout){.node = find_node(table), .measurement = table_find(table, "_measurement")};
    return (!data->node || find_named(table, "node", data->node, &layout->node, error)) &&
           find_time(layout, table, data, error) && find_metric(layout, table, data, error) &&
           find_sources(layout, table, catalog, error);
}

void layout_free(TableLayout *layout) {
    free(layout->sources);
    layout->sources = NULL;
}
