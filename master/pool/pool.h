// The interface between the scheduler and whatever runs its trials. Workers count from 0.
#pragma once

#include "common/experiment/metrics.h"

typedef enum {
    POOL_JOINED, // the worker is free; it may join again after it was lost
    POOL_LOST,   // nothing more will be heard of its trial
    POOL_STEP,
    POOL_RESULT, // the worker is free again
} PoolEventType;

// The texts are valid until the next wait.
typedef struct {
    PoolEventType type;
    int worker;
    const char *host;    // JOINED and LOST
    int step;            // STEP
    Metrics metrics;     // STEP and RESULT, with "seconds"
    const char *failure; // RESULT: NULL if it succeeded; LOST: what happened
    const char *log;     // RESULT; may be NULL
} PoolEvent;

typedef struct Pool Pool;

struct Pool {
    int worker_count;
    // The clock of trials and time limits, in seconds.
    double (*now)(Pool *pool);
    // Only to a free worker.
    void (*submit)(Pool *pool, int worker, int trial, const cJSON *parameters);
    // Asks that the worker's trial end soon. Its result still arrives, and may be a failure.
    void (*cancel)(Pool *pool, int worker);
    // Waits for up to `seconds`, and less after a signal. False if nothing happened.
    bool (*wait)(Pool *pool, double seconds, PoolEvent *event);
    // Ends the workers and their trials, and frees the pool.
    void (*close)(Pool *pool);
};
