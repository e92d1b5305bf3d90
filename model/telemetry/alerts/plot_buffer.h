// A node's scored rows, thinned to what a plot can show, in flat memory.
#pragma once

#include "model/telemetry/alerts/monitor.h"

enum { PLOT_BUFFER_MAX_POINTS = 900 };

// In the sensor's units.
typedef struct {
    float low, high;
    float reconstruction, tolerance; // sums over `scored` rows
    float scored;
} PlotBufferValue;

// Several consecutive rows.
typedef struct {
    int64_t step; // of the first
    int rows;
    bool after_gap;
    float score; // the highest; NaN if none
} PlotBufferPoint;

// Start from a zeroed one.
typedef struct {
    PlotBufferPoint *points;
    int count;
    int rows_per_point;
    int width;
    PlotBufferValue **values; // [column][point]
    float *evidence;          // by column, summed over the alerting rows
    float peak;
} PlotBuffer;

void plot_buffer_free(PlotBuffer *plot_buffer);
void plot_buffer_add(PlotBuffer *plot_buffer, const TelemetrySettings *settings,
                     const ScoredRows *rows);
