// Runs stored configurations again on a pool of workers, and stores each result as it arrives.
#pragma once

#include "master/confirm/contest.h"
#include "master/pool/pool.h"
#include "master/store/store.h"

typedef struct {
    int trial, repeat;
    const cJSON *parameters;
    SeedRun *result; // filled in when it ends
    int worker;      // -1 while it waits
    int losses;      // of its workers
} Rerun;

typedef struct {
    const Experiment *experiment;
    const char *store_path;
    Store *store;
    Pool *pool;
    double allocation_end; // on the monotonic clock
    bool *is_free;         // by worker; the caller allocates it, cleared
    int joined;            // workers
    bool stopped;          // by a signal, or by the end of the allocation
    bool warned_of_parameter;
    Error last_failure;
} RerunSession;

// Returns when all have ended, or once the session is stopped and those that ran have saved.
bool rerun_all(RerunSession *session, Rerun *reruns, int count, Error *error);
