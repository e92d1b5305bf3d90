#include "model/telemetry/formats/point_reader.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/hash.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/table/table.h"
#include "model/telemetry/formats/column_names.h"
#include "model/telemetry/formats/timestamp.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { NUMBERED_NODE_RANK = 1000 };

bool reader_set_timing(PointReader *reader, Timing timing, Error *error) {
    if (reader->catalog->timing != TIMING_UNKNOWN && reader->catalog->timing != timing) {
        return error_usage(error, "this table has %s time column, unlike what came before",
                           timing == TIMING_CLOCK ? "a" : "no");
    }
    reader->catalog->timing = timing;
    return true;
}

bool reader_emit(PointReader *reader, Error *error) {
    reader->point.file = reader->sink->file;
    PointOutcome outcome = reader->sink->on_point(reader->sink->context, &reader->point, error);
    reader->stopped = reader->stopped || outcome == POINT_LAST;
    return outcome != POINT_REFUSED;
}

bool reader_skip_bad_row(PointReader *reader, const Error *error) {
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

bool reader_each_line(PointReader *reader,
                      bool (*parse)(PointReader *reader, void *context, char *line, Error *error),
                      void *context, Error *error) {
    if (!reader_set_timing(reader, TIMING_CLOCK, error)) {
        return error_context(error, "%s", reader->name);
    }
    reader->records.plain_lines = true;
    while (!reader->stopped) {
        TextRecord record;
        TableStep step = records_next(&reader->records, &record, error);
        if (step == TABLE_END || source_was_stopped(reader->records.source)) {
            return true;
        }
        char *line = step == TABLE_ROW ? record.text + strspn(record.text, " \t") : NULL;
        if (!line || (*line && !parse(reader, context, line, error))) {
            error_prepend(error, "%s: line %ld", reader->name, record.line);
            if (step == TABLE_FAILED || !reader_skip_bad_row(reader, error)) {
                return false;
            }
        }
    }
    return true;
}

void reader_start_point(PointReader *reader, const char *measurement) {
    Point *point = &reader->point;
    point->count = 0;
    point->node = reader->file_node;
    point->shape = hash_text(0, measurement);
    point->has_tags = true;
}

bool reader_add_tag(PointReader *reader, const char *key, const char *value, Error *error) {
    int number = 0;
    if (!catalog_source(reader->catalog, key, &number, error)) {
        return false;
    }
    MetricSource *source = &reader->catalog->sources[number];
    source->kind = source->has_numbers ? source->kind : SOURCE_TAG;
    if (*value) {
        point_add_text(&reader->point, number, value);
    }
    return true;
}

bool reader_find_node(PointReader *reader, Error *error) {
    Catalog *catalog = reader->catalog;
    Point *point = &reader->point;
    int best = -1;
    int best_rank = INT_MAX;
    for (int i = 0; i < point->count; i++) {
        const char *key = catalog->metrics.items[point->cells[i].source];
        int rank = catalog->data.node ? (table_same_name(key, catalog->data.node) ? 0 : -1)
                                      : text_find_any_case(node_column_names, key);
        // node_exporter's node="0" is a NUMA node of the instance.
        const char *name = point->cells[i].text;
        rank += rank >= 0 && !name[strspn(name, "0123456789")] ? NUMBERED_NODE_RANK : 0;
        if (rank >= 0 && rank < best_rank) {
            best = i;
            best_rank = rank;
        }
    }
    if (best < 0) {
        return !catalog->data.node ||
               error_usage(error, "there is no tag \"%s\", which data.node names",
                           catalog->data.node);
    }
    PointCell *cell = &point->cells[best];
    MetricSource *source = &catalog->sources[cell->source];
    if (!source->is_watched) {
        catalog_note_origin(&catalog->node_origins, "the tag",
                            catalog->metrics.items[cell->source]);
        source->is_watched = true;
    }
    point->node = cell->text;
    memmove(cell, cell + 1, (--point->count - best) * sizeof *cell);
    return true;
}

bool reader_add_field(PointReader *reader, const char *metric, double value, MetricSource **source,
                      Error *error) {
    int number = 0;
    if (!catalog_source(reader->catalog, metric, &number, error)) {
        return false;
    }
    *source = &reader->catalog->sources[number];
    if (!isnan(value) && (*source)->kind == SOURCE_METRIC) {
        (*source)->has_numbers = true;
        point_add_number(&reader->point, number, value);
    }
    return true;
}

bool reader_set_time(PointReader *reader, const char *text, Error *error) {
    Names *origins = &reader->catalog->time_origins;
    if (!*text) {
        names_intern(origins, "the moment of arrival");
        reader->point.time = clock_wall();
        return reader->sink->on_idle ||
               error_usage(error, "there is no timestamp, which only a live stream may leave out");
    }
    names_intern(origins, "the timestamps");
    char *end = NULL;
    double number = strtod(text, &end);
    if (end == text || end[strspn(end, " \t")]) {
        return error_usage(error, "\"%.80s\" is not a timestamp", text);
    }
    return timestamp_from_epoch(number, &reader->point.time, error);
}

char *reader_file_stem(const PointReader *reader) {
    static const char *const extensions[] = {".csv", ".json", ".gz"};
    char *stem = text_copy(path_name(reader->name));
    for (int i = 0; i < (reader->catalog->literal ? 1 : COUNT_OF(extensions)); i++) {
        char *extension = strcasestr(stem, extensions[i]);
        if (extension) {
            *extension = '\0';
        }
    }
    if (!reader->catalog->literal) {
        stem[length_without_date(stem)] = '\0';
    }
    return stem;
}
