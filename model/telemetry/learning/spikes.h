// Spikes: a few rows in which a sensor jumps away and comes back, as in a garbled reading or a
// nightly task. They are never learned from, since they would widen every threshold. Once a sensor
// has had two of some size, scoring overlooks those of about that size too.
#pragma once

#include "model/telemetry/input/series.h"

enum { SPIKE_MAX_ROWS = 4 };

// Only floats, so that an array of them is saved as a matrix. In the sensor's units.
typedef struct {
    float median;
    float jump;                  // a spike is further than this from the rows on either side
    float usual_low, usual_high; // and lies outside these
    float absurd; // a size beyond which a repeated value is an error code, however long it lasts
    // The heights of familiar spikes, from the median: [0] below it and [1] above.
    float least[2], greatest[2];
} SpikeLimits;

// From all the rows, suspect or not. The column must have a value in some.
SpikeLimits spikes_fit(const Series *series, int column);

// Replaces every spike by the value before it, or where there is none by the median.
void spikes_remove_all(const SpikeLimits *limits, Series *series, int column);

// The value in a row, or for a familiar spike the value before it. Looks SPIKE_MAX_ROWS rows either
// way. An error code that lasts longer is not overlooked.
float spikes_overlook(const SpikeLimits *limits, const Series *series, int column, int row);
