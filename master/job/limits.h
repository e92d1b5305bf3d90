// What ends one job's part in a search, whether it is the master or has joined one: search.time,
// the end of its allocation, a signal, or the loss of its workers. Times are on its pool's clock.
#pragma once

#include "master/pool/pool.h"
#include "master/study/stop.h"

typedef struct {
    const Experiment *experiment;
    double time_budget_end;
    double allocation_end; // when everything must be stored by
    double grace_before_end;
    // Gives a later or earlier allocation_end, or NaN. May be NULL.
    double (*ask_allocation_end)(void);
    double last_asked;
    bool has_asked, was_short_of_time;

    int lost_workers;
    double last_loss;

    StopReason interruption; // why its trials have been told to stop, if they have
    double interrupted_at, deadline;
    int stop_signals; // that had come by then
} JobLimits;

// `started` is when search.time began to count. `allocation_end` is infinite if there is none.
JobLimits job_limits_make(const Experiment *experiment, double started, double allocation_end);

// Until its running trials are interrupted.
double job_time_left(const JobLimits *limits, double now);

// Call it on each turn of the job's loop: it interrupts the pool's trials when it is time to.
// `typical_seconds` is what a trial takes, or 0. True at the moment that it does.
bool job_limits_enforce(JobLimits *limits, Pool *pool, int running, double typical_seconds);

// Why the job may start no trial now. It ends for that reason once none of its trials runs, or when
// it is overdue.
StopReason job_reason_to_hold(const JobLimits *limits, Pool *pool, double typical_seconds);
bool job_is_overdue(const JobLimits *limits, double now);

// Counts the workers that are lost. `was_lost` says whether the event's was, before it.
void job_note_presence(JobLimits *limits, Pool *pool, const PoolEvent *event, bool was_lost);

// Marks a result as interrupted if a signal to the job may have caused it, and gives an interrupted
// one its reason as `failure`.
void job_explain_result(const JobLimits *limits, PoolEvent *event);
