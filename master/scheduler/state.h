// The scheduler's state, which the files of this folder share.
#pragma once

#include "master/scheduler/progress.h"
#include "master/scheduler/scheduler.h"

typedef enum { SLOT_EXPECTED, SLOT_FREE, SLOT_BUSY, SLOT_BACKING_OFF, SLOT_LOST } SlotState;

// A worker, and the attempt at a trial that it is busy with.
typedef struct {
    SlotState state;
    TrialAttempt attempt;
    int failures_in_a_row;
    double backs_off_until;
} WorkerSlot;

typedef struct {
    const SchedulerPlan *plan;
    Pool *pool;
    Study *study;
    Progress progress;

    WorkerSlot *slots;
    int slot_counts[SLOT_LOST + 1]; // by SlotState
    int next_worker;                // where the search for a free one goes on
    double last_loss;               // of a worker
    bool warned_of_back_off, announced_drain;
} Scheduler;

// events.c: what the workers' news does to their slots and to the study.
void scheduler_set_slot(Scheduler *scheduler, int worker, SlotState state);
void scheduler_handle_event(Scheduler *scheduler, const PoolEvent *event);
void scheduler_end_back_offs(Scheduler *scheduler);

// limits.c: time, signals and lost workers, beside the study's own reasons to stop.
double scheduler_time_left(const Scheduler *scheduler);
// Why no trial may start now. Some of these reasons pass when a running trial ends.
StopReason scheduler_reason_to_hold(const Scheduler *scheduler);
StopReason scheduler_reason_to_stop(const Scheduler *scheduler);

// outcome.c: stores what is left, closes the study, and says whether the run succeeded.
bool scheduler_finish(Scheduler *scheduler, SearchOutcome *outcome, Error *error);
