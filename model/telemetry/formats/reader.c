#include "model/telemetry/formats/reader.h"

#include "common/base/text.h"
#include "model/telemetry/formats/point_reader.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PEEKED_BYTES = 64 << 10 };

// Formats that people try, by a pattern of their first line.
static const struct {
    const char *pattern, *name, *advice;
} refused_formats[] = {
    {"[[:alpha:]]* | [on][kscr]", "ipmitool's listing", "log its values as CSV with a time"},
    {"[[:alpha:]]* | [on][kscar] *| *", "ipmitool's listing", "log its values as CSV with a time"},
    {"Linux [0-9]*(*)*CPU)", "sar's report", "use sadf -d"},
    {"\x96\xD5*", "sysstat's binary data", "use sadf -d"},
    {"??:??:??*; *; *", "sadf's raw output", "use sadf -d"},
    {"<?xml*", "XML", "export CSV"},
    {"<[!hH][DtT][OmM]*", "an HTML page", "export CSV"},
    {"RRD", "an RRD file", "use collectd's csv plugin"},
    {"PUTVAL *", "collectd's PUTVAL protocol", "give its csv plugin a folder as DataDir"},
    {"=====*NVSMI LOG*", "nvidia-smi's report", "use --query-gpu=timestamp,index,... --format=csv"},
    {"??? ??? [ 0-9][0-9] ??:??:?? [12]???*  ", "nvidia-smi's summary",
     "use --query-gpu=timestamp,index,... --format=csv"},
    {"PAR1*", "Parquet", "export CSV"},
    {"\x89HDF*", "HDF5", "export CSV"},
    {"SQLite format 3", "an SQLite database", "export CSV"},
    {"\x28\xB5\x2F\xFD*", "compressed with zstd", "pipe it through zstdcat"},
    {"\xFD\x37zXZ", "compressed with xz", "pipe it through xzcat"},
    {"BZh[1-9]1AY*", "compressed with bzip2", "pipe it through bzcat"},
};

// The first line that is neither empty nor a comment, or NULL if more text must come to show it.
static char *first_line(const TextRecordReader *records) {
    const char *text = records->buffer;
    const char *end = text + records->end;
    text += text_starts_with(text, "\xEF\xBB\xBF") ? 3 : 0;
    for (text += strspn(text, " \t\r\n"); *text == '#'; text += strspn(text, " \t\r\n")) {
        text += strcspn(text, "\r\n");
    }
    size_t length = strcspn(text, "\r\n");
    bool is_whole = text + length < end || records->exhausted || records->end > MAX_PEEKED_BYTES;
    return is_whole || *text == '{' ? text_format("%.*s", (int)length, text) : NULL;
}

static bool refuse_format(const PointReader *reader, const char *line, Error *error) {
    const char *name = NULL;
    const char *advice = NULL;
    for (int i = 0; !name && i < COUNT_OF(refused_formats); i++) {
        if (fnmatch(refused_formats[i].pattern, line, 0) == 0) {
            name = refused_formats[i].name;
            advice = refused_formats[i].advice;
        }
    }
    if (text_starts_with(reader->records.buffer, "# gpu ")) {
        name = "nvidia-smi's dmon listing";
        advice = "use --query-gpu=timestamp,index,... --format=csv";
    } else if (!reader->catalog->data.columns && !strstr(reader->records.buffer, "hostname") &&
               fnmatch("*\t[-0-9]*\t* ??:??:?? UTC\t*\t*", line, 0) == 0) {
        name = "sadf's listing of one value a line";
        advice = "use sadf -d";
    } else if (fnmatch("[[:alpha:]]*.* [-0-9]* [0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]",
                       line, 0) == 0 &&
               !strchr(line, ',')) {
        name = "Graphite's plain text";
        advice = "turn its spaces into commas, and set data.columns to metric, value and time";
    }
    if (name) {
        error_set(error, ERROR_USAGE,
                  "%s: this is %s, which is not read; %s. The monitor reads CSV, InfluxDB's line "
                  "protocol, and Prometheus's JSON and text",
                  reader->name, name, advice);
    }
    return name != NULL;
}

static bool read_format(PointReader *reader, const char *line, Error *error) {
    if (line[0] == '{' || text_equal(line, "[") || text_starts_with(line, "[{")) {
        return read_prometheus_json(reader, error);
    }
    if (is_line_protocol(line)) {
        return read_line_protocol(reader, error);
    }
    const char *text = reader->records.buffer;
    if (text_starts_with(text, "# HELP ") || text_starts_with(text, "# TYPE ") ||
        is_prometheus_text(line)) {
        return read_prometheus_text(reader, error);
    }
    return read_table_points(reader, error);
}

static bool read_open_text(PointReader *reader, Error *error) {
    char *line = NULL;
    while (!line) {
        if (!records_read_more(&reader->records, error)) {
            return source_was_stopped(reader->records.source) ||
                   error_context(error, "%s", reader->name);
        }
        line = first_line(&reader->records);
    }
    bool ok = !refuse_format(reader, line, error) && read_format(reader, line, error);
    free(line);
    return ok;
}

bool telemetry_read(const char *path, Catalog *catalog, const PointSink *sink, Error *error) {
    int node = -1;
    if (!catalog_match_node(catalog, path, &node, NULL, error)) {
        return false;
    }
    TableOptions options = {.on_idle = sink->on_idle, .context = sink->context};
    PointReader reader = {.path = path,
                          .name = text_equal(path, "-") ? "standard input" : path,
                          .catalog = catalog,
                          .sink = sink,
                          .records = {.source = source_open(path, &options, error)},
                          .file_node = node >= 0 ? catalog->nodes.items[node] : NULL};
    bool ok = reader.records.source ? read_open_text(&reader, error)
                                    : error_context(error, "%s", reader.name);
    records_close(&reader.records);
    free(reader.point.cells);
    return ok;
}
