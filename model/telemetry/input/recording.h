// Telemetry held whole, in the order of time, however its files were split or sorted.
#pragma once

#include "common/base/file.h"
#include "model/telemetry/input/buckets.h"
#include "model/telemetry/input/catalog.h"
#include "model/telemetry/input/point.h"

enum { RECORDING_MAX_SAMPLES = 500000000 };

// Start from a zeroed one.
typedef struct {
    SensorSample *samples;
    size_t count, capacity;
    bool timed, labelled;
} Recording;

void recording_free(Recording *recording);
void recording_add(Recording *recording, const SensorSample *sample);

// Surveys the points, which came from `paths`, and adds their samples.
bool recording_from_points(Recording *recording, const PointLog *log, const char *const *paths,
                           Catalog *catalog, Error *error);

// Fails if the files hold no feature, or lack one of a closed catalog. Free the recording even
// after a failure.
bool recording_read(Recording *recording, const char *const *paths, int path_count,
                    Catalog *catalog, Error *error);
// The same for an array of glob patterns.
bool recording_read_patterns(Recording *recording, const cJSON *patterns, Catalog *catalog,
                             Error *error);

BucketRules bucket_rules(const TelemetrySettings *settings, bool timed);

// One Series for each node. The caller frees them with series_free_all.
ALLOCATES Series *recording_rows(const Recording *recording, const TelemetrySettings *settings,
                                 int node_count);
void series_free_all(Series *series, int count);

// The usual time between a sensor's samples, or 0 if none has two.
double recording_spacing(const Recording *recording);
// The bucket of the settings, or where they leave it open the one that suits the spacing.
double recording_bucket(const Recording *recording, const TelemetrySettings *settings);
// The samples that come together with another value of their node and feature.
size_t recording_clashes(const Recording *recording);
