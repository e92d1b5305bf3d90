// How a search is going, on standard error: a live line on a terminal, else a line now and then.
#pragma once

#include "master/store/store.h"

typedef struct {
    const Experiment *experiment;
    int columns; // of the terminal, or 0
    bool line_is_open;
    double started, next_line;
    int finished_at_start, finished_when_shown;
} Progress;

Progress progress_begin(const Experiment *experiment, const StoreTally *tally, double now);
// Call it as often as you like. `time_left` is that of the time budget, or infinite.
void progress_show(Progress *progress, const StoreTally *tally, int budget, int running, double now,
                   double time_left);
// Call it before printing anything else.
void progress_clear(Progress *progress);
