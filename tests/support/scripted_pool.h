// A pool whose trials take virtual time, so that a test can run hours of a search at once.
#pragma once

#include "master/pool/pool.h"

// How one attempt at a trial goes.
typedef struct {
    int worker; // that it was given to; set for the script
    double seconds;
    Metrics metrics;     // the result
    int steps;           // spread evenly over the time, each reporting the result's metrics
    const char *failure; // of the trial, or NULL
    bool loses_worker;   // for good, at the end of the time
} ScriptedAttempt;

// Fills the rest of the attempt, which is zeroed.
typedef void AttemptScript(void *context, int trial, const cJSON *parameters,
                           ScriptedAttempt *attempt);

// With `charge_master`, the real time that the caller takes passes on the pool's clock too.
ALLOCATES Pool *scripted_pool_create(int worker_count, AttemptScript *script, void *context,
                                     bool charge_master);

// The seconds that all workers together have spent on trials so far.
double scripted_pool_busy_seconds(Pool *pool);
