// Turns points into samples, each of a numbered node and feature, by the keys that the survey
// found.
#pragma once

#include "model/telemetry/input/buckets.h"
#include "model/telemetry/input/catalog.h"
#include "model/telemetry/input/point.h"

// Start from a zeroed one, and fill in the first group.
typedef struct {
    Catalog *catalog;
    void (*on_sample)(void *context, const SensorSample *sample);
    void *context;
    bool unsurveyed; // so a point that would be averaged with another series is refused here

    int file; // of the latest point
    bool started;
} Resolver;

// Errors name no place.
bool resolver_take(Resolver *resolver, const Point *point, Error *error);
