// A node's scored rows, thinned to what a plot can show, in flat memory.
#pragma once

#include "model/telemetry/alerts/monitor.h"

enum { SKETCH_MAX_POINTS = 900 };

// In the sensor's units.
typedef struct {
    float low, high;
    float reconstruction, tolerance; // sums over `scored` rows
    float scored;
} SketchValue;

// Several consecutive rows.
typedef struct {
    int64_t step; // of the first
    int rows;
    bool after_gap;
    float score; // the highest; NaN if none
} SketchPoint;

// Start from a zeroed one.
typedef struct {
    SketchPoint *points;
    int count;
    int rows_per_point;
    int width;
    SketchValue **values; // [column][point]
    float *evidence;      // by column, summed over the alerting rows
    float peak;
} Sketch;

void sketch_free(Sketch *sketch);
void sketch_add(Sketch *sketch, const TelemetrySettings *settings, const ScoredRows *rows);
