// Reads a live stream into samples. Its first points are held back and surveyed as a file is, so
// that both are read alike.
#pragma once

#include "model/telemetry/input/recording.h"

// Each function ends the reading, with success, by returning false.
typedef struct {
    // Once, before the first sample, with the samples that were held back.
    void (*on_start)(void *context, const Recording *first);
    // Perhaps once before that, with a description of what has come so far.
    void (*on_preview)(void *context, const char *description);
    bool (*on_sample)(void *context, const SensorSample *sample);
    // While there is no sample to give.
    bool (*on_idle)(void *context);
    void *context;
} StreamSink;

// Holds back `rounds` samples of each sensor; with 0, only those that are already waiting.
bool stream_read(const char *path, Catalog *catalog, const TelemetrySettings *settings, int rounds,
                 const StreamSink *sink, Error *error);
