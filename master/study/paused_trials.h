// The trials that the pruner has paused. pausing.h decides what becomes of them.
#pragma once

#include "master/study/trial_queue.h"

typedef struct {
    QueuedTrial queued;
    Metrics *last_report; // its result, if it is never continued
    bool may_be_done;     // it ran on to what may be its last step before it stopped
} PausedTrial;

// Start from {0}.
typedef struct {
    PausedTrial *trials;
    int count;
    size_t capacity;
} PausedTrials;

void paused_trials_free(PausedTrials *paused);
