// Runs a monitor from start to end: saved state or history first, then files or a live stream.
#pragma once

#include "common/experiment/experiment.h"
#include "model/telemetry/alerts/monitor.h"

typedef struct {
    const Experiment *experiment;
    const char *const *paths; // with none, the experiment's own data is scored
    int path_count;
    const char *state_path; // may be NULL
    int threads;
    MonitorSink sink;
    // Called with the sink's context: once learning is over and before any row, then every so
    // often. When it returns false the feed saves its state and ends, with success.
    bool (*on_pause)(void *context, const Monitor *monitor);
    // May be NULL. Called last, while the monitor still exists.
    bool (*on_end)(void *context, const Monitor *monitor, Error *error);
} Feed;

bool feed_run(const Feed *feed, Error *error);
