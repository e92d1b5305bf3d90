#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/os/signals.h"
#include "master/scheduler/state.h"

#include <math.h>

// The longest that one turn of the loop takes events, or proposes, before it attends to the rest.
#define PHASE_SECONDS 0.05
// While the job's trials save, so that none of its short limits is overslept.
#define ENDING_POLL_SECONDS 0.05

static double time_left(const Scheduler *scheduler) {
    return job_time_left(scheduler->plan->limits, scheduler->pool->now(scheduler->pool));
}

static StopReason own_reason_to_hold(const Scheduler *scheduler) {
    return job_reason_to_hold(scheduler->plan->limits, scheduler->pool,
                              scheduler->study->durations.median);
}

// The search's own reasons wait for every job's trials. Those of the master's job wait only for its
// own, since another job then takes over.
static StopReason reason_to_stop(const Scheduler *scheduler) {
    StopReason reason = study_stop_reason(scheduler->study);
    const int *counts = scheduler->slot_counts;
    if (reason != STOP_NONE && counts[SLOT_BUSY] + counts[SLOT_STOPPING] == 0) {
        return reason;
    }
    bool may_leave = scheduler->own->running == 0 ||
                     job_is_overdue(scheduler->plan->limits, scheduler->pool->now(scheduler->pool));
    StopReason own_reason = may_leave ? own_reason_to_hold(scheduler) : STOP_NONE;
    // After an order to drain, that reason tells the other jobs that all is over.
    return own_reason == STOP_DRAINED && store_is_draining(scheduler->study->store) ? STOP_NONE
                                                                                    : own_reason;
}

static void enforce_limits(Scheduler *scheduler) {
    job_limits_enforce(scheduler->plan->limits, scheduler->pool, scheduler->own->running,
                       scheduler->study->durations.median);
    scheduler_set_accepting(scheduler, scheduler->own, own_reason_to_hold(scheduler) == STOP_NONE);
}

static bool can_start_trial(const Scheduler *scheduler) {
    return scheduler->slot_counts[SLOT_FREE] > 0 && signals_request() != REQUEST_STOP &&
           study_stop_reason(scheduler->study) == STOP_NONE && !scheduler_awaits_jobs(scheduler);
}

// Returns whether there were any.
static bool take_events(Scheduler *scheduler, double timeout) {
    Pool *pool = scheduler->pool;
    JobLimits *limits = scheduler->plan->limits;
    PoolEvent event;
    if (!pool->wait(pool, timeout, &event)) {
        return false;
    }
    double until = clock_monotonic() + PHASE_SECONDS;
    do {
        job_explain_result(limits, &event);
        job_note_presence(limits, pool, &event,
                          scheduler->own->slots[event.worker].state == SLOT_LOST);
        scheduler_handle_event(scheduler, scheduler->own, &event);
    } while (clock_monotonic() < until && pool->wait(pool, 0, &event));
    return true;
}

// Takes the workers in turn, so that none is passed over while the master is behind.
static void start_trials(Scheduler *scheduler) {
    double until = clock_monotonic() + PHASE_SECONDS;
    while (can_start_trial(scheduler) && clock_monotonic() < until) {
        WorkerSlot *slot = scheduler->last_started;
        while (slot == NULL || slot->state != SLOT_FREE) {
            slot = scheduler_next_slot(scheduler, slot);
        }
        scheduler->last_started = slot;
        if (study_ask(scheduler->study, slot_number(slot), scheduler->slot_counts[SLOT_FREE] - 1,
                      &slot->attempt)) {
            scheduler_set_slot(scheduler, slot, SLOT_BUSY);
            scheduler_submit(scheduler, slot);
        }
    }
}

static void announce_ending(Scheduler *scheduler) {
    const JobLimits *limits = scheduler->plan->limits;
    double now = scheduler->pool->now(scheduler->pool);
    int running = scheduler->own->running;
    if (signals_request() == REQUEST_DRAIN && !scheduler->announced_drain) {
        progress_clear(&scheduler->progress);
        log_note("Draining: no more trials start, and %d may finish.", running);
        scheduler->announced_drain = true;
    }
    if (limits->interruption != STOP_NONE && now > limits->interrupted_at + 1 && running > 0 &&
        !scheduler->announced_grace) {
        progress_clear(&scheduler->progress);
        log_note("Waiting up to %s for %d trial%s to save%s.",
                 clock_format_duration(fmax(0, limits->deadline - now)).text, running,
                 running == 1 ? "" : "s",
                 limits->interruption == STOP_SIGNAL ? "; another signal stops at once" : "");
        scheduler->announced_grace = true;
    }
}

static void show_progress(Scheduler *scheduler) {
    if (!scheduler->plan->quiet) {
        announce_ending(scheduler);
        progress_show(&scheduler->progress, store_visible_tally(scheduler->study->store),
                      study_budget(scheduler->study), scheduler->slot_counts[SLOT_BUSY],
                      scheduler->pool->now(scheduler->pool), time_left(scheduler));
    }
}

static double idle_timeout(const Scheduler *scheduler) {
    bool is_ending = scheduler->plan->limits->interruption != STOP_NONE;
    double timeout =
        fmin(store_commit_delay(scheduler->study->store), scheduler_serving_delay(scheduler));
    return fmin(timeout, is_ending ? ENDING_POLL_SECONDS : time_left(scheduler));
}

static StopReason run_loop(Scheduler *scheduler, Error *error) {
    Store *store = scheduler->study->store;
    bool has_refining = false;
    StopReason reason;
    for (enforce_limits(scheduler); (reason = reason_to_stop(scheduler)) == STOP_NONE;) {
        bool has_work = can_start_trial(scheduler) || has_refining;
        bool had_events = take_events(scheduler, has_work ? 0 : idle_timeout(scheduler));
        had_events |= scheduler_serve_jobs(scheduler);
        scheduler_serve_orders(scheduler);
        // A lone worker's proposals must not depend on how long the master was idle.
        has_refining |= had_events && (scheduler->pool->worker_count > 1 || scheduler->own->next);
        // A worker's result is written before it gets more work, so a kill costs it one trial at
        // most.
        if (store_commit_delay(store) <= 0 && !store_commit_in_background(store, error)) {
            return STOP_ERROR;
        }
        enforce_limits(scheduler);
        scheduler_end_back_offs(scheduler);
        start_trials(scheduler);
        show_progress(scheduler);
        if (has_refining && !had_events && !can_start_trial(scheduler)) {
            has_refining = trial_queue_refine(scheduler->study->queue);
        }
    }
    return reason;
}

static void announce(const Scheduler *scheduler) {
    const SchedulerPlan *plan = scheduler->plan;
    const Study *study = scheduler->study;
    int workers = scheduler->pool->worker_count;
    bool resumes = study->finished > 0 || study->history.pending_count > 0;
    bool has_followed = plan->job_log != NULL && plan->job_log->first_number > 0;
    const char *verb = has_followed ? "Taking over" : resumes ? "Resuming" : "Starting";
    const char *description = plan->data->description;
    log_note("%s %s: %d worker%s, %s surrogate%s%s", verb, plan->store_path, workers,
             workers == 1 ? "" : "s", surrogate_names[trial_queue_surrogate(study->queue)],
             *description ? ", " : "", description);
    if (has_followed) {
        return;
    }
    if (resumes) {
        log_note("It holds %d finished and %d interrupted trials.", study->finished,
                 study->history.pending_count);
    }
    // Said now, since nothing can be after SIGKILL, or through Open MPI 5's mpirun after SIGTERM.
    log_note("If it is stopped, the same command resumes it.");
}

static void show_warning(void *progress, const char *text) {
    progress_clear(progress);
    log_warning("%s", text);
}

bool scheduler_run(const SchedulerPlan *plan, SearchOutcome *outcome, Error *error) {
    *outcome = (SearchOutcome){0};
    Study *study = study_open(plan->experiment, plan->data, plan->store_path, error);
    if (study == NULL) {
        return false;
    }
    trial_queue_allow_threads(study->queue, 1 + plan->spare_cores);
    Pool *pool = plan->pool;
    Scheduler scheduler = {
        .plan = plan,
        .pool = pool,
        .study = study,
        .progress = progress_begin(plan->experiment, store_tally(study->store), pool->now(pool)),
    };
    scheduler_add_job(&scheduler, NULL, pool->worker_count);
    if (!plan->quiet) {
        study->warn = show_warning;
        study->warn_context = &scheduler.progress;
        announce(&scheduler);
    }
    // A job that joins may have a limit even if this one has none.
    bool restored = durations_restore(&study->durations, plan->store_path, &study->history, error);
    if (plan->drains) {
        store_drain(study->store);
    }
    scheduler_gather_jobs(&scheduler);
    scheduler_serve_orders(&scheduler);
    outcome->reason = restored ? run_loop(&scheduler, error) : STOP_ERROR;
    return scheduler_finish(&scheduler, outcome, error);
}
