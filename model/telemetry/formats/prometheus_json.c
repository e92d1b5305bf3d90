// Points from the answers of Prometheus's /api/v1/query_range and /api/v1/query, one after another.
#include "common/base/json.h"
#include "common/base/text.h"
#include "model/telemetry/formats/point_reader.h"
#include "model/telemetry/formats/timestamp.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_ANSWER_MEGABYTES = 256 };

// One value of a series.
typedef struct {
    double time, value;
    const cJSON *labels;
    size_t order;
} SeriesValue;

typedef struct {
    SeriesValue *values;
    size_t count, capacity;
} Answer;

// Reads until the unread text starts with a whole object or array, and gives its length: 0 at the
// end of the input.
static bool find_answer(TextRecordReader *records, size_t *length, Error *error) {
    int depth = 0;
    bool in_string = false;
    for (*length = 0;; ++*length) {
        while (records->start + *length >= records->end && !records->exhausted) {
            if (!records_read_more(records, error)) {
                return false;
            }
        }
        if (records->start + *length >= records->end) {
            *length = 0;
            return depth == 0 || error_usage(error, "the JSON is cut short");
        }
        if (*length > (size_t)MAX_ANSWER_MEGABYTES << 20) {
            return error_usage(error, "an answer is larger than the limit of %d MB",
                               MAX_ANSWER_MEGABYTES);
        }
        char next = records->buffer[records->start + *length];
        *length += in_string && next == '\\';
        in_string ^= next == '"';
        depth += !in_string && (next == '{' || next == '[');
        if (!in_string && (next == '}' || next == ']') && --depth <= 0) {
            ++*length;
            return true;
        }
    }
}

static bool add_value(Answer *answer, const cJSON *labels, const cJSON *pair, Error *error) {
    const cJSON *time = cJSON_IsArray(pair) ? pair->child : NULL;
    const char *text = time ? cJSON_GetStringValue(time->next) : NULL;
    char *end = NULL;
    SeriesValue value = {
        .value = text ? strtod(text, &end) : 0, .labels = labels, .order = answer->count};
    if (!text || !cJSON_IsNumber(time) || end == text || *end) {
        return error_usage(error, "expected each value as [TIME, \"NUMBER\"]");
    }
    if (!timestamp_from_epoch(time->valuedouble, &value.time, error)) {
        return false;
    }
    answer->values =
        memory_reserve(answer->values, &answer->capacity, answer->count + 1, sizeof value);
    answer->values[answer->count++] = value;
    return true;
}

static bool collect_values(Answer *answer, const cJSON *json, Error *error) {
    const char *reason = cJSON_GetStringValue(json_get(json, "error"));
    if (reason && json_get(json, "status")) {
        return error_usage(error, "Prometheus answered with an error: %.500s", reason);
    }
    const cJSON *result = json_get(json_get(json, "data"), "result");
    if (!cJSON_IsArray(result)) {
        return error_usage(error, "this is JSON, of which only the answers of Prometheus's query "
                                  "API are read; export CSV or InfluxDB's line protocol");
    }
    const cJSON *series = NULL;
    cJSON_ArrayForEach(series, result) {
        const cJSON *labels = json_get(series, "metric");
        const cJSON *instant = json_get(series, "value");
        const cJSON *range = json_get(series, "values");
        if (!cJSON_IsObject(labels) || (!instant && !cJSON_IsArray(range))) {
            return error_usage(error, "expected a matrix or vector of numbers, not a scalar or "
                                      "native histogram");
        }
        for (const cJSON *pair = instant ? instant : range->child; pair;
             pair = instant ? NULL : pair->next) {
            if (!add_value(answer, labels, pair, error)) {
                return false;
            }
        }
    }
    return true;
}

static int compare_values(const void *left, const void *right) {
    const SeriesValue *a = left;
    const SeriesValue *b = right;
    return a->time != b->time ? (a->time < b->time ? -1 : 1)
                              : (a->order > b->order) - (a->order < b->order);
}

// An expression's result has no name, and takes the file's.
static bool emit_value(PointReader *reader, const SeriesValue *value, const char *stem,
                       Error *error) {
    const char *name = cJSON_GetStringValue(json_get(value->labels, "__name__"));
    reader_start_point(reader, name ? name : stem);
    reader->point.time = value->time;
    const cJSON *label = NULL;
    cJSON_ArrayForEach(label, value->labels) {
        if (cJSON_IsString(label) && !text_equal(label->string, "__name__") &&
            !reader_add_tag(reader, label->string, label->valuestring, error)) {
            return false;
        }
    }
    MetricSource *source = NULL;
    if (!reader_find_node(reader, error) ||
        !reader_add_field(reader, name ? name : stem, value->value, &source, error)) {
        return false;
    }
    source->is_counter = name && text_ends_with(name, "_total");
    return reader_emit(reader, error);
}

// An answer lists one series after another, and a live monitor needs the order of time.
static bool read_answer(PointReader *reader, const char *text, size_t length, Error *error) {
    size_t mark = text_starts_with(text, "\xEF\xBB\xBF") ? 3 : 0;
    char *copy = text_format("%.*s", (int)(length - mark), text + mark);
    cJSON *json = json_parse(copy, strlen(copy), error);
    free(copy);
    Answer answer = {0};
    bool ok = json && collect_values(&answer, json, error);
    if (ok && answer.count > 0) {
        qsort(answer.values, answer.count, sizeof *answer.values, compare_values);
    }
    char *stem = text_equal(reader->path, "-") ? text_copy("value") : reader_file_stem(reader);
    for (size_t i = 0; ok && i < answer.count && !reader->stopped; i++) {
        ok = emit_value(reader, &answer.values[i], stem, error) ||
             reader_skip_bad_row(reader, error);
    }
    free(stem);
    free(answer.values);
    cJSON_Delete(json);
    return ok;
}

bool read_prometheus_json(PointReader *reader, Error *error) {
    TextRecordReader *records = &reader->records;
    names_intern(&reader->catalog->time_origins, "the timestamps");
    bool ok = reader_set_timing(reader, TIMING_CLOCK, error);
    size_t length = 0;
    for (int count = 0; ok && !reader->stopped; count++) {
        ok = find_answer(records, &length, error);
        if (source_was_stopped(records->source) || (ok && length == 0)) {
            return true;
        }
        // A query that fails now and then must not end a monitor that polls.
        ok = ok && (read_answer(reader, records->buffer + records->start, length, error) ||
                    (count > 0 && reader_skip_bad_row(reader, error)));
        records->start += length;
    }
    return ok || error_context(error, "%s", reader->name);
}
