// Points from Prometheus's text exposition format, and OpenMetrics: NAME[{LABELS}] VALUE [TIME].
#include "common/base/text.h"
#include "model/telemetry/formats/point_reader.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static size_t name_length(const char *text) {
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == ':') {
        length++;
    }
    return isdigit((unsigned char)text[0]) ? 0 : length;
}

bool is_prometheus_text(const char *line) {
    const char *rest = line + name_length(line);
    const char *labels_end = *rest == '{' ? strrchr(rest, '}') : NULL;
    const char *value = labels_end ? labels_end + 1 : rest;
    char *time = NULL;
    strtod(value, &time);
    // Without labels only a time sets it apart from a title such as "Rack 4".
    bool has_time = strspn(time, " 0123456789.") > 9 && !time[strspn(time, " 0123456789.")];
    return rest > line && *value == ' ' && time > value && (has_time || (labels_end && !*time));
}

// Ends the quoted text at `*rest` in place, less its escapes, and moves past it. NULL if it has no
// end.
static char *take_quoted(char **rest) {
    char *text = *rest + 1;
    char *from = text;
    char *to = text;
    for (; *from && *from != '"'; from++) {
        bool is_escaped = from[0] == '\\' && from[1];
        from += is_escaped;
        *to++ = (char)(is_escaped && *from == 'n' ? '\n' : *from);
    }
    if (!*from) {
        return NULL;
    }
    *to = '\0';
    *rest = from + 1;
    return text;
}

static bool read_labels(PointReader *reader, char **rest, Error *error) {
    for (*rest += strspn(*rest, " ,"); **rest != '}'; *rest += strspn(*rest, " ,")) {
        char *key = *rest;
        size_t length = name_length(key);
        *rest += length + strspn(key + length, " =");
        const char *value =
            length > 0 && **rest == '"' && *rest > key + length ? take_quoted(rest) : NULL;
        if (!value) {
            return error_usage(error, "expected a label such as instance=\"n1\"");
        }
        key[length] = '\0';
        if (!reader_add_tag(reader, key, value, error)) {
            return false;
        }
    }
    ++*rest;
    return true;
}

// "# TYPE NAME KIND". A histogram's or summary's buckets, sum and count only ever rise.
static bool read_type(Names *counters, char *line, Error *error) {
    static const char *const suffixes[] = {"", "_bucket", "_sum", "_count"};
    const char *name = strsep(&line, " ");
    bool is_counter = line && text_equal(line, "counter");
    bool has_parts = line && (text_equal(line, "histogram") || text_equal(line, "summary"));
    for (int i = 0; i < COUNT_OF(suffixes); i++) {
        if (i == 0 ? is_counter : has_parts) {
            char *metric = text_format("%s%s", name, suffixes[i]);
            names_intern(counters, metric);
            free(metric);
        }
    }
    return counters->count <= CATALOG_MAX_METRICS ||
           error_usage(error, "more than the limit of %d metrics", CATALOG_MAX_METRICS);
}

static bool read_line(PointReader *reader, void *counters, char *line, Error *error) {
    if (line[0] == '#') {
        return !text_starts_with(line, "# TYPE ") ||
               read_type(counters, line + strlen("# TYPE "), error);
    }
    size_t length = name_length(line);
    char *rest = line + length + strspn(line + length, " \t");
    bool has_labels = *rest == '{';
    if (length == 0 || (!has_labels && rest == line + length)) {
        return error_usage(error, "expected a metric's name and value, as Prometheus writes them");
    }
    rest += has_labels;
    line[length] = '\0';
    reader_start_point(reader, line);
    if ((has_labels && !read_labels(reader, &rest, error)) || !reader_find_node(reader, error)) {
        return false;
    }
    // OpenMetrics may add an exemplar after a "#".
    rest[strcspn(rest, "#")] = '\0';
    char *time = NULL;
    double value = strtod(rest, &time);
    if (time == rest || (*time && !isblank((unsigned char)*time))) {
        return error_usage(error, "%.80s is \"%.80s\", which is not a number", line, rest);
    }
    int tags = reader->point.count;
    MetricSource *source = NULL;
    if (!reader_add_field(reader, line, value, &source, error)) {
        return false;
    }
    source->is_counter = names_find(counters, line) >= 0 || text_ends_with(line, "_total");
    return reader_set_time(reader, time + strspn(time, " \t"), error) &&
           (reader->point.count == tags || reader_emit(reader, error));
}

bool read_prometheus_text(PointReader *reader, Error *error) {
    Names counters = {0};
    bool ok = reader_each_line(reader, read_line, &counters, error);
    names_free(&counters);
    return ok;
}
