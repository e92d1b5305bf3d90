// Telemetry held whole, in the order of time, however its files were split or sorted.
#pragma once

#include "common/base/file.h"
#include "model/telemetry/input/buckets.h"
#include "model/telemetry/input/catalog.h"

enum { RECORDING_MAX_SAMPLES = 500000000 };

// Start from a zeroed one.
typedef struct {
    SensorSample *samples;
    size_t count, capacity;
    bool timed, labelled;
} Recording;

void recording_free(Recording *recording);
void recording_add(Recording *recording, const SensorSample *sample);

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

// The usual time between a sensor's samples.
double recording_spacing(const Recording *recording);
// The samples that have the time, node and feature of the one before, but another value.
size_t recording_clashes(const Recording *recording);
