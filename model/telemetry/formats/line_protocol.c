// Points from InfluxDB's line protocol: MEASUREMENT[,TAG=VALUE...] FIELD=VALUE[,...] [TIMESTAMP].
#include "common/base/text.h"
#include "model/telemetry/formats/column_names.h"
#include "model/telemetry/formats/point_reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Cuts the text at the first of `stops` that no backslash escapes, and drops the escapes. `stop`
// gets that character, or zero at the end of the line.
static char *take_name(char **rest, const char *stops, char *stop) {
    char *name = *rest;
    char *from = name;
    char *to = name;
    while (*from && !strchr(stops, *from)) {
        from += from[0] == '\\' && from[1] && strchr(",= \\", from[1]);
        *to++ = *from++;
    }
    *stop = *from;
    *rest = from + (*from != '\0');
    *to = '\0';
    return name;
}

// Moves past a string field's value. False if its quote is never closed.
static bool skip_string(char **rest, char *stop) {
    char *at = *rest + 1;
    while (*at && *at != '"') {
        at += at[0] == '\\' && at[1] ? 2 : 1;
    }
    if (!*at) {
        return false;
    }
    *stop = at[1];
    *rest = at + 1 + (*stop != '\0');
    return !*stop || *stop == ',' || *stop == ' ';
}

static bool parse_value(const char *text, double *value) {
    static const char *const booleans[] = {"f", "t", "false", "true", NULL};
    int boolean = text_find_any_case(booleans, text);
    char *end = NULL;
    *value = boolean >= 0 ? boolean % 2 : strtod(text, &end);
    return boolean >= 0 || (end > text && (!*end || (strchr("iu", *end) && !end[1])));
}

// A string's value is NaN.
static bool take_field(char **rest, char **key, double *value, char *stop) {
    *key = take_name(rest, "=, ", stop);
    *value = NAN;
    if (*stop != '=' || !**key) {
        return false;
    }
    return **rest == '"' ? skip_string(rest, stop)
                         : parse_value(take_name(rest, ", ", stop), value);
}

static bool take_tag(char **rest, char **key, char **value, char *stop) {
    *key = take_name(rest, "=, ", stop);
    if (*stop != '=' || !**key) {
        return false;
    }
    *value = take_name(rest, ", ", stop);
    return true;
}

// influx_inspect's exports open with these.
static bool is_statement(const char *line) {
    return text_starts_with(line, "CREATE DATABASE ");
}

bool is_line_protocol(const char *line) {
    char *copy = text_copy(line);
    char *rest = copy;
    char *key = NULL;
    char *tag = NULL;
    char stop = '\0';
    double value = 0;
    bool fits = *take_name(&rest, ", ", &stop) && !strchr(copy, '{');
    while (fits && stop == ',') {
        fits = take_tag(&rest, &key, &tag, &stop);
    }
    do {
        fits = fits && take_field(&rest, &key, &value, &stop);
    } while (fits && stop == ',');
    fits = fits && !rest[strspn(rest, "-0123456789 ")];
    free(copy);
    return fits || is_statement(line);
}

static bool add_field(PointReader *reader, const char *measurement, const char *key, double value,
                      Error *error) {
    char metric[CATALOG_MAX_NAME + 2];
    snprintf(metric, sizeof metric, text_equal(key, "value") ? "%s" : "%s.%s", measurement, key);
    MetricSource *source = NULL;
    if (!reader_add_field(reader, metric, value, &source, error)) {
        return false;
    }
    if (isnan(value) && !source->text_error) {
        source->text_error = text_copy("");
    }
    if (source->kind == SOURCE_METRIC && source->column < 0 && !source->is_watched &&
        !reader->catalog->data.features && names_identifier(key)) {
        source->kind = SOURCE_IDENTIFIER;
    }
    return true;
}

static bool read_line(PointReader *reader, void *context, char *line, Error *error) {
    (void)context;
    if (line[0] == '#' || is_statement(line)) {
        return true;
    }
    char stop = '\0';
    char *key = NULL;
    const char *measurement = take_name(&line, ", ", &stop);
    reader_start_point(reader, measurement);
    for (char *value = NULL; stop == ',';) {
        if (!take_tag(&line, &key, &value, &stop)) {
            return error_usage(error, "expected a tag such as host=n1, as line protocol has it");
        }
        if (!reader_add_tag(reader, key, value, error)) {
            return false;
        }
    }
    if (!reader_find_node(reader, error)) {
        return false;
    }
    int tags = reader->point.count;
    do {
        double value = 0;
        if (!take_field(&line, &key, &value, &stop)) {
            return error_usage(error, "expected a field such as load=0.5 or n=3i, as line protocol "
                                      "has it");
        }
        if (!add_field(reader, measurement, key, value, error)) {
            return false;
        }
    } while (stop == ',');
    return reader_set_time(reader, line + strspn(line, " "), error) &&
           (reader->point.count == tags || reader_emit(reader, error));
}

bool read_line_protocol(PointReader *reader, Error *error) {
    return reader_each_line(reader, read_line, NULL, error);
}
