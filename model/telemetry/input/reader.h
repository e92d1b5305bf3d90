// Reads samples from telemetry as people export it: wide, long, one metric a file, or InfluxDB's
// annotated tables.
#pragma once

#include "model/telemetry/input/buckets.h"
#include "model/telemetry/input/catalog.h"

// The name of the only node in telemetry that names none.
extern const char default_node_name[];

typedef struct {
    // Returning false ends the reading, with success.
    bool (*on_sample)(void *context, const SensorSample *sample);
    // Marks a live stream, where a bad row costs a warning instead of the whole run. It is called
    // while no input is waiting, and can end the reading in the same way.
    bool (*on_idle)(void *context);
    void *context;
    bool separate; // rows without times do not continue those that were read before
} SampleSink;

// "-" is standard input.
bool telemetry_read(const char *path, Catalog *catalog, const SampleSink *sink, Error *error);
