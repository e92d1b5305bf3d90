// Reads points from telemetry in any format that the monitor knows, which it tells by the content:
// tables, InfluxDB's line protocol, and Prometheus's text and JSON.
#pragma once

#include "model/telemetry/input/catalog.h"
#include "model/telemetry/input/point.h"

typedef enum {
    POINT_TAKEN,
    POINT_REFUSED, // like a bad row, for the reason in the error
    POINT_LAST,    // ends the reading, with success
} PointOutcome;

typedef struct {
    PointOutcome (*on_point)(void *context, const Point *point, Error *error);
    // Marks a live stream, where a bad row costs a warning instead of the whole run. It is called
    // while no input is waiting, and ends the reading by returning false.
    bool (*on_idle)(void *context);
    void *context;
    int file; // for the points
} PointSink;

// "-" is standard input.
bool telemetry_read(const char *path, Catalog *catalog, const PointSink *sink, Error *error);
