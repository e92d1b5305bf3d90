// The interface between the scheduler and whatever runs its trials. Workers count from 0.
#pragma once

#include "common/experiment/metrics.h"
#include "common/experiment/trial.h"

// One attempt at a trial. The pool copies what it needs.
typedef struct {
    int trial;
    const cJSON *parameters;
    const char *folder; // from trial_folder_path; built-in models have no use for it
    // An attempt that goes on from a checkpoint counts its "seconds" on from these. A first attempt
    // sets aside any folder that it finds.
    EarlierAttempts earlier;
} TrialRequest;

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
    // RESULT, and STEP if some are new: a JSON object of all that the attempt's reports have held
    // under "wfhps". May be NULL.
    const char *notes;

    // RESULT only. The texts may be NULL.
    const char *log;        // of all the trial's attempts
    const char *attributes; // a JSON object of the texts, lists and objects that it reported
    const char *warning;    // lines for the user, each of which the pool gives only once
    bool has_folder;        // something was left in its folder
    // It was stopped by `interrupt`, or by a signal to the whole job. That is neither a result nor
    // a failure, and of the metrics only "seconds" counts. Also for LOST: a signal to stop
    // ended the worker, so its trial is not the cause.
    bool interrupted;
} PoolEvent;

typedef struct Pool Pool;

struct Pool {
    int worker_count;
    // The clock of trials and time limits, in seconds.
    double (*now)(Pool *pool);
    // Only to a free worker.
    void (*submit)(Pool *pool, int worker, const TrialRequest *request);
    // Asks that the worker's trial end soon. Its result still arrives, and may be a failure.
    void (*cancel)(Pool *pool, int worker);
    // Gives the trial one SIGTERM, and `grace` seconds to save before SIGKILL. Its steps and its
    // result still arrive. A later call may shorten the grace.
    void (*interrupt)(Pool *pool, int worker, double grace);
    // Waits for up to `seconds`, and less after a signal. False if nothing happened.
    bool (*wait)(Pool *pool, double seconds, PoolEvent *event);
    // Ends the workers and their trials, and frees the pool.
    void (*close)(Pool *pool);
};
