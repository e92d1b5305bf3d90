// A running digest of the finished trials, from which a working set is drawn in constant time.
#pragma once

#include "surrogate/curves/forecast.h"

enum { ARCHIVE_LEADERS = 96 };

typedef struct {
    const Space *space;
    const Goals *goals;
    int read;    // of the history's finished trials
    int *usable; // positions of those that can be placed in or near the space, oldest first
    int usable_count;
    size_t usable_capacity;
    int inside_count; // complete trials within the present ranges
    // The best eligible trials: with one objective in order, else the front, thinned evenly when
    // full.
    int leaders[2 * ARCHIVE_LEADERS];
    int leader_count;
    Forecaster *forecaster; // NULL until the first update
} Archive;

// Start from {space, goals}.
void archive_free(Archive *archive);

// Takes in finished trials until it has read `count` of them.
void archive_update(Archive *archive, const History *history, int count);

// Whether a trial with these outcomes could be the search's answer: they are all known and
// feasible, and the point is within the ranges.
bool archive_is_eligible(const Archive *archive, const double *outcomes, const double *point);
