// Draws one node's signals, their reconstructions, the thresholds and the alerts as SVG.
#pragma once

#include "model/telemetry/alerts/plot_buffer.h"

// Start from a zeroed one, and set `node`.
typedef struct {
    const char *node;    // NULL for the one with the highest score
    PlotBuffer *buffers; // by node
    int count;
} Plot;

void plot_free(Plot *plot);
void plot_add(Plot *plot, const Monitor *monitor, const ScoredRows *rows);

// The file appears whole or not at all. Fails if the node has had no rows.
bool plot_write(const Plot *plot, const Monitor *monitor, const char *path, Error *error);
