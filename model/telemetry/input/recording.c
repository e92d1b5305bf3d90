#include "model/telemetry/input/recording.h"

#include "common/statistics/quantile.h"
#include "model/telemetry/input/reader.h"

#include <stdlib.h>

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

static bool keep_sample(void *context, const SensorSample *sample) {
    Recording *recording = context;
    recording_add(recording, sample);
    return recording->count <= RECORDING_MAX_SAMPLES;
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

static bool check_features(const Recording *recording, const Catalog *catalog, Error *error) {
    bool seen[CATALOG_MAX_FEATURES + 1] = {0};
    for (size_t i = 0; i < recording->count; i++) {
        seen[recording->samples[i].column] = true;
    }
    int found = 0;
    for (int column = LABEL_COLUMN + 1; column < catalog->features.count; column++) {
        if (!seen[column] && catalog->closed && !catalog->resumed) {
            return error_usage(error, "no values of the feature \"%s\"; set data.features",
                               catalog->features.items[column]);
        }
        found += seen[column];
    }
    return found > 0 || error_usage(error, "no column of numbers to watch");
}

bool recording_read(Recording *recording, const char *const *paths, int path_count,
                    Catalog *catalog, Error *error) {
    for (int i = 0; i < path_count; i++) {
        SampleSink sink = {.on_sample = keep_sample, .context = recording, .separate = i > 0};
        if (!telemetry_read(paths[i], catalog, &sink, error)) {
            return false;
        }
        if (recording->count > RECORDING_MAX_SAMPLES) {
            return error_usage(error, "%s: more than the limit of %d samples; pipe them in instead",
                               paths[i], RECORDING_MAX_SAMPLES);
        }
    }
    recording->timed = catalog->timing == TIMING_CLOCK;
    sort_samples(recording);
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

double recording_spacing(const Recording *recording) {
    float gaps[101];
    int count = 0;
    const SensorSample *last = recording->samples;
    for (size_t i = 1; i < recording->count && count < COUNT_OF(gaps); i++) {
        const SensorSample *sample = &recording->samples[i];
        if (sample->node == last->node && sample->column == last->column) {
            gaps[count++] = (float)(sample->time - last->time);
            last = sample;
        }
    }
    return count > 0 ? quantile_select(gaps, count, 0.5) : 0;
}

size_t recording_clashes(const Recording *recording) {
    size_t clashes = 0;
    for (size_t i = 1; i < recording->count; i++) {
        const SensorSample *a = &recording->samples[i - 1];
        const SensorSample *b = &recording->samples[i];
        clashes += a->time == b->time && a->node == b->node && a->column == b->column &&
                   a->value != b->value;
    }
    return clashes;
}
