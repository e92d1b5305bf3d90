// When trials may start, and when the run must end.
#include "common/os/signals.h"
#include "master/scheduler/state.h"

#include <math.h>

static double time_budget_end(const Scheduler *scheduler) {
    double budget = scheduler->plan->experiment->search.time;
    return budget > 0 ? scheduler->plan->started + budget : INFINITY;
}

double scheduler_time_left(const Scheduler *scheduler) {
    return fmin(time_budget_end(scheduler), scheduler->plan->allocation_end) -
           scheduler->pool->now(scheduler->pool);
}

static StopReason time_reason(const Scheduler *scheduler) {
    return time_budget_end(scheduler) <= scheduler->plan->allocation_end ? STOP_TIME
                                                                         : STOP_ALLOCATION;
}

// They get a while to come back, since they may only have been paused or cut off.
static bool has_lost_every_worker(const Scheduler *scheduler) {
    return scheduler->slot_counts[SLOT_LOST] == scheduler->pool->worker_count &&
           scheduler->pool->now(scheduler->pool) >
               scheduler->last_loss + scheduler->plan->experiment->search.heartbeat_timeout;
}

StopReason scheduler_reason_to_hold(const Scheduler *scheduler) {
    StopReason reason = study_stop_reason(scheduler->study);
    if (reason != STOP_NONE) {
        return reason;
    }
    if (signals_request() != REQUEST_NONE) {
        return signals_request() == REQUEST_DRAIN ? STOP_DRAINED : STOP_SIGNAL;
    }
    if (scheduler_time_left(scheduler) <= scheduler->study->durations.median) {
        return time_reason(scheduler);
    }
    return has_lost_every_worker(scheduler) ? STOP_NO_WORKERS : STOP_NONE;
}

StopReason scheduler_reason_to_stop(const Scheduler *scheduler) {
    if (scheduler->slot_counts[SLOT_BUSY] == 0) {
        return scheduler_reason_to_hold(scheduler);
    }
    if (signals_request() == REQUEST_STOP) {
        return STOP_SIGNAL;
    }
    return scheduler_time_left(scheduler) <= 0 ? time_reason(scheduler) : STOP_NONE;
}
