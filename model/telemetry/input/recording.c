#include "model/telemetry/input/recording.h"

#include "common/statistics/quantile.h"
#include "model/telemetry/formats/reader.h"
#include "model/telemetry/input/counters.h"
#include "model/telemetry/input/description.h"
#include "model/telemetry/input/resolver.h"
#include "model/telemetry/input/spacing.h"
#include "model/telemetry/input/survey.h"

#include <stdlib.h>

enum { GAPS_TRIED = 1000, FALLBACK_BUCKET = 10 };

void recording_free(Recording *recording) {
    free(recording->samples);
    *recording = (Recording){0};
}

void recording_add(Recording *recording, const SensorSample *sample) {
    recording->samples = memory_reserve(recording->samples, &recording->capacity,
                                        recording->count + 1, sizeof *sample);
    recording->samples[recording->count++] = *sample;
    recording->labelled = recording->labelled || sample->column == LABEL_COLUMN;
}

static void keep_sample(void *recording, const SensorSample *sample) {
    recording_add(recording, sample);
}

static PointOutcome keep_point(void *context, const Point *point, Error *error) {
    PointLog *log = context;
    point_log_add(log, point);
    bool fits = log->cell_count <= RECORDING_MAX_SAMPLES ||
                error_usage(error, "more than the limit of %d samples; pipe them in instead",
                            RECORDING_MAX_SAMPLES);
    return fits ? POINT_TAKEN : POINT_REFUSED;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_samples(const void *left, const void *right) {
    const SensorSample *a = left;
    const SensorSample *b = right;
    int order = COMPARE(a->time, b->time);
    order = order ? order : COMPARE(a->node, b->node);
    order = order ? order : COMPARE(a->column, b->column);
    return order ? order : COMPARE(a->value, b->value);
}

static void sort_samples(Recording *recording) {
    for (size_t i = 1; i < recording->count; i++) {
        if (compare_samples(&recording->samples[i - 1], &recording->samples[i]) > 0) {
            qsort(recording->samples, recording->count, sizeof(SensorSample), compare_samples);
            return;
        }
    }
}

static bool resolve_points(Recording *recording, const PointLog *log, const char *const *paths,
                           Catalog *catalog, Error *error) {
    bool ok = survey_keys(log, paths, catalog, error);
    Resolver resolver = {.catalog = catalog, .on_sample = keep_sample, .context = recording};
    Point point = {0};
    for (size_t i = 0; ok && i < log->count; i++) {
        point_log_get(log, i, &point);
        ok = resolver_take(&resolver, &point, error) ||
             error_context(error, "%s", paths[point.file]);
    }
    free(point.cells);
    return ok;
}

static void finish_samples(Recording *recording, Catalog *catalog) {
    recording->timed = catalog->timing == TIMING_CLOCK;
    sort_samples(recording);
    counters_recognise(recording->samples, recording->count, catalog);
    size_t kept = 0;
    for (size_t i = 0; i < recording->count; i++) {
        recording->samples[kept] = recording->samples[i];
        kept += counters_convert(catalog, &recording->samples[kept]);
    }
    recording->count = kept;
}

bool recording_from_points(Recording *recording, const PointLog *log, const char *const *paths,
                           Catalog *catalog, Error *error) {
    bool ok = resolve_points(recording, log, paths, catalog, error);
    finish_samples(recording, catalog);
    return ok;
}

static bool check_features(const Recording *recording, Catalog *catalog, Error *error) {
    bool seen[CATALOG_MAX_FEATURES + 1] = {0};
    for (size_t i = 0; i < recording->count; i++) {
        seen[recording->samples[i].column] = true;
    }
    const char *absent = catalog_unmatched(catalog, catalog->data.features);
    int found = 0;
    for (int column = LABEL_COLUMN + 1; column < catalog->features.count; column++) {
        found += seen[column];
    }
    // Where only some features of a history are missing, they are silent sensors.
    if (!absent && found == 0 && catalog->features.count > 1) {
        absent = catalog->features.items[LABEL_COLUMN + 1];
    }
    if (absent && !catalog->resumed) {
        return error_usage(error, "no values of the feature \"%s\"; set data.features", absent);
    }
    if (found == 0) {
        char *left_out = describe_left_out(catalog);
        error_set(error, ERROR_USAGE, "no column of numbers to watch%s", left_out);
        free(left_out);
    }
    return found > 0;
}

bool recording_read(Recording *recording, const char *const *paths, int path_count,
                    Catalog *catalog, Error *error) {
    PointLog log = {0};
    bool ok = true;
    for (int i = 0; ok && i < path_count; i++) {
        PointSink sink = {.on_point = keep_point, .context = &log, .file = i};
        ok = telemetry_read(paths[i], catalog, &sink, error);
    }
    ok = ok && resolve_points(recording, &log, paths, catalog, error);
    point_log_free(&log);
    if (!ok) {
        return false;
    }
    finish_samples(recording, catalog);
    const char *unknown = catalog_unmatched(catalog, catalog->data.counters);
    if (unknown && !catalog->resumed) {
        return error_usage(error, "data.counters: there is no feature \"%s\"", unknown);
    }
    return check_features(recording, catalog, error) ||
           error_context(error, "%s%s", paths[0], path_count > 1 ? " and the other files" : "");
}

bool recording_read_patterns(Recording *recording, const cJSON *patterns, Catalog *catalog,
                             Error *error) {
    PathList files = {0};
    bool ok = true;
    const cJSON *pattern = NULL;
    cJSON_ArrayForEach(pattern, patterns) {
        ok = ok && path_list_glob(&files, pattern->valuestring, error);
    }
    ok = ok && (files.count > 0 || error_usage(error, "the list of files is empty")) &&
         recording_read(recording, (const char *const *)files.paths, files.count, catalog, error);
    path_list_free(&files);
    return ok;
}

BucketRules bucket_rules(const TelemetrySettings *settings, bool timed) {
    return (BucketRules){.bucket = timed ? settings->bucket : 1,
                         .hold = settings->hold,
                         .lateness = timed ? settings->lateness : 0};
}

Series *recording_rows(const Recording *recording, const TelemetrySettings *settings,
                       int node_count) {
    BucketRules rules = bucket_rules(settings, recording->timed);
    Series *rows = memory_new(node_count, sizeof *rows);
    Buckets *buckets = memory_new(node_count, sizeof *buckets);
    for (size_t i = 0; i < recording->count; i++) {
        const SensorSample *sample = &recording->samples[i];
        buckets_add(&buckets[sample->node], &rules, sample, &rows[sample->node]);
    }
    for (int node = 0; node < node_count; node++) {
        buckets_flush(&buckets[node], &rules, &rows[node]);
        buckets_free(&buckets[node]);
    }
    free(buckets);
    return rows;
}

void series_free_all(Series *series, int count) {
    for (int i = 0; series && i < count; i++) {
        series_free(&series[i]);
    }
    free(series);
}

// Of each feature on the first node that has it.
typedef struct {
    int node, count;
    double time;
    float *gaps;
} FeatureGaps;

double recording_spacing(const Recording *recording) {
    FeatureGaps *features = memory_new(CATALOG_MAX_FEATURES + 1, sizeof *features);
    for (size_t i = 0; i < recording->count; i++) {
        const SensorSample *sample = &recording->samples[i];
        FeatureGaps *own = &features[sample->column];
        if (!own->gaps) {
            *own =
                (FeatureGaps){sample->node, 0, sample->time, memory_new(GAPS_TRIED, sizeof(float))};
        } else if (sample->node == own->node && sample->time > own->time &&
                   own->count < GAPS_TRIED) {
            own->gaps[own->count++] = (float)(sample->time - own->time);
            own->time = sample->time;
        }
    }
    float spacings[CATALOG_MAX_FEATURES + 1];
    int count = 0;
    for (int column = 0; column <= CATALOG_MAX_FEATURES; column++) {
        if (column != LABEL_COLUMN && features[column].count > 0) {
            spacings[count++] =
                (float)spacing_of_gaps(features[column].gaps, features[column].count);
        }
        free(features[column].gaps);
    }
    free(features);
    return count > 0 ? quantile_select(spacings, count, 0.49) : 0;
}

double recording_bucket(const Recording *recording, const TelemetrySettings *settings) {
    if (settings->bucket > 0) {
        return settings->bucket;
    }
    double spacing = recording->timed ? recording_spacing(recording) : 0;
    return spacing > 0 ? spacing_to_bucket(spacing) : FALLBACK_BUCKET;
}

size_t recording_clashes(const Recording *recording) {
    int nodes = 0;
    size_t width = 0;
    for (size_t i = 0; i < recording->count; i++) {
        const SensorSample *sample = &recording->samples[i];
        nodes = sample->node >= nodes ? sample->node + 1 : nodes;
        width = (size_t)sample->column >= width ? (size_t)sample->column + 1 : width;
    }
    double together = recording->timed ? SPACING_BURST_SHARE * recording_spacing(recording) : 0;
    const SensorSample **last = memory_new(nodes * width, sizeof(SensorSample *));
    size_t clashes = 0;
    for (size_t i = 0; i < recording->count; i++) {
        const SensorSample *sample = &recording->samples[i];
        const SensorSample **own = &last[sample->node * width + sample->column];
        clashes +=
            *own && sample->time - (*own)->time <= together && sample->value != (*own)->value;
        *own = sample;
    }
    free(last);
    return clashes;
}
