#include "master/job/limits.h"

#include "common/os/signals.h"
#include "transport/launcher.h"

#include <math.h>

// Of the time from mpirun's SIGTERM to its SIGKILL. The rest is for storing how the trials ended.
#define GRACE_SHARE_UNDER_MPIRUN 0.3
// A built-in model saves when its epoch ends. If that takes longer, it has an earlier checkpoint.
#define BUILT_IN_GRACE 2.0
// For a trial that is killed at the end of its grace to go, and its worker to say so.
#define REPORTING_SECONDS 0.3
// One request often arrives twice, from the batch system and from the launcher.
#define REPEATED_SIGNAL_SECONDS 0.5

static double full_grace(const Experiment *experiment) {
    if (!experiment_is_built_in(experiment)) {
        return experiment->search.grace;
    }
    return experiment->type->saves_checkpoints ? fmin(experiment->search.grace, BUILT_IN_GRACE) : 0;
}

static double grace_within(const Experiment *experiment, double seconds_left) {
    return fmin(full_grace(experiment), fmax(0, seconds_left) / 2);
}

JobLimits job_limits_make(const Experiment *experiment, double started, double allocation_end) {
    double budget = experiment->search.time;
    return (JobLimits){
        .experiment = experiment,
        .time_budget_end = budget > 0 ? started + budget : INFINITY,
        .allocation_end = allocation_end,
        .grace_before_end = grace_within(experiment, allocation_end - started),
        .last_asked = started,
        .deadline = INFINITY,
    };
}

static double allocation_left(const JobLimits *limits, double now) {
    return limits->allocation_end - limits->grace_before_end - now;
}

double job_time_left(const JobLimits *limits, double now) {
    return fmin(limits->time_budget_end - now, allocation_left(limits, now));
}

static StopReason time_reason(const JobLimits *limits, double now) {
    return limits->time_budget_end - now <= allocation_left(limits, now) ? STOP_TIME
                                                                         : STOP_ALLOCATION;
}

static double time_needed(const JobLimits *limits, double typical_seconds) {
    return experiment_resumes(limits->experiment) ? 0 : typical_seconds;
}

// Asks now and then, and always before acting on the answer.
static void follow_allocation(JobLimits *limits, double now, int running, double typical_seconds) {
    double left = allocation_left(limits, now);
    double age = now - limits->last_asked;
    bool is_short = left <= time_needed(limits, typical_seconds);
    bool is_about_to_act = left <= 0 || (is_short && (running == 0 || !limits->was_short_of_time));
    limits->was_short_of_time = is_short;
    // The first figure may date from the job's launch.
    bool is_due =
        is_about_to_act ? age > 0.5 || !limits->has_asked : age > fmin(fmax(left / 10, 5), 300);
    if (limits->ask_allocation_end == NULL || !is_due) {
        return;
    }
    double end = limits->ask_allocation_end();
    if (!isnan(end)) {
        limits->allocation_end = end;
        limits->grace_before_end =
            fmax(limits->grace_before_end, grace_within(limits->experiment, end - now));
    }
    limits->last_asked = now;
    limits->has_asked = true;
}

static void interrupt_trials(JobLimits *limits, Pool *pool, StopReason reason, double grace) {
    double now = pool->now(pool);
    grace = fmax(0, fmin(grace, fmin(limits->allocation_end, limits->deadline) - now));
    for (int worker = 0; worker < pool->worker_count; worker++) {
        pool->interrupt(pool, worker, grace);
    }
    limits->interruption = reason;
    limits->interrupted_at = now;
    limits->deadline = now + grace + REPORTING_SECONDS;
}

bool job_limits_enforce(JobLimits *limits, Pool *pool, int running, double typical_seconds) {
    double grace = full_grace(limits->experiment);
    int earlier_signals = limits->stop_signals;
    limits->stop_signals = signals_stop_count();
    if (limits->stop_signals > 0 && limits->interruption != STOP_SIGNAL) {
        interrupt_trials(limits, pool, STOP_SIGNAL,
                         launcher_is_parent() ? GRACE_SHARE_UNDER_MPIRUN * launcher_kill_delay()
                                              : grace);
        return true;
    }
    if (limits->stop_signals > earlier_signals && !launcher_is_parent() &&
        pool->now(pool) > limits->interrupted_at + REPEATED_SIGNAL_SECONDS) {
        interrupt_trials(limits, pool, STOP_SIGNAL, 0);
    }
    if (limits->interruption != STOP_NONE) {
        return false;
    }
    follow_allocation(limits, pool->now(pool), running, typical_seconds);
    double now = pool->now(pool);
    if (job_time_left(limits, now) > 0) {
        return false;
    }
    interrupt_trials(limits, pool, time_reason(limits, now), grace);
    return true;
}

StopReason job_reason_to_hold(const JobLimits *limits, Pool *pool, double typical_seconds) {
    if (signals_request() != REQUEST_NONE) {
        return signals_request() == REQUEST_DRAIN ? STOP_DRAINED : STOP_SIGNAL;
    }
    if (limits->interruption != STOP_NONE) {
        return limits->interruption;
    }
    double now = pool->now(pool);
    if (job_time_left(limits, now) <= time_needed(limits, typical_seconds)) {
        return time_reason(limits, now);
    }
    // They get a while to come back, since they may only have been paused or cut off.
    bool has_lost_all = limits->lost_workers == pool->worker_count &&
                        now > limits->last_loss + limits->experiment->search.heartbeat_timeout;
    return has_lost_all ? STOP_NO_WORKERS : STOP_NONE;
}

bool job_is_overdue(const JobLimits *limits, double now) {
    return now >= limits->deadline;
}

void job_note_presence(JobLimits *limits, Pool *pool, const PoolEvent *event, bool was_lost) {
    if (event->type == POOL_JOINED || event->type == POOL_LOST) {
        limits->lost_workers += (event->type == POOL_LOST) - was_lost;
        limits->last_loss = pool->now(pool);
    }
}

void job_explain_result(const JobLimits *limits, PoolEvent *event) {
    if (event->type != POOL_RESULT) {
        return;
    }
    event->interrupted |= signals_request() == REQUEST_STOP;
    if (event->interrupted) {
        bool is_timed = limits->interruption != STOP_NONE && signals_request() != REQUEST_STOP;
        event->failure = stop_reason_names[is_timed ? limits->interruption : STOP_SIGNAL];
    }
}
