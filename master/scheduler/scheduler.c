#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/experiment/trial_folder.h"
#include "common/os/signals.h"
#include "master/scheduler/state.h"

#include <math.h>
#include <stdlib.h>

// The longest that one turn of the loop takes events, or proposes, before it attends to the rest.
#define PHASE_SECONDS 0.05

static bool can_start_trial(const Scheduler *scheduler) {
    return scheduler->slot_counts[SLOT_FREE] > 0 &&
           scheduler_reason_to_hold(scheduler) == STOP_NONE;
}

// Returns whether there were any.
static bool take_events(Scheduler *scheduler, double timeout) {
    Pool *pool = scheduler->pool;
    PoolEvent event;
    if (!pool->wait(pool, timeout, &event)) {
        return false;
    }
    double until = clock_monotonic() + PHASE_SECONDS;
    do {
        // Trials that the same signal has hit must not count as failed.
        if (signals_request() == REQUEST_STOP) {
            break;
        }
        scheduler_handle_event(scheduler, &event);
    } while (clock_monotonic() < until && pool->wait(pool, 0, &event));
    return true;
}

static void start_trial(Scheduler *scheduler, int worker) {
    TrialAttempt *attempt = &scheduler->slots[worker].attempt;
    if (!study_ask(scheduler->study, worker + 1, scheduler->slot_counts[SLOT_FREE] - 1, attempt)) {
        return;
    }
    scheduler_set_slot(scheduler, worker, SLOT_BUSY);
    cJSON *parameters = study_parameters(scheduler->study, attempt);
    char *folder = trial_folder_path(scheduler->plan->store_path, attempt->trial);
    TrialRequest request = {.trial = attempt->trial,
                            .parameters = parameters,
                            .folder = folder,
                            .earlier = attempt->queued.earlier};
    scheduler->pool->submit(scheduler->pool, worker, &request);
    free(folder);
    cJSON_Delete(parameters);
}

// Takes the workers in turn, so that none is passed over while the master is behind.
static void start_trials(Scheduler *scheduler) {
    double until = clock_monotonic() + PHASE_SECONDS;
    while (can_start_trial(scheduler) && clock_monotonic() < until) {
        while (scheduler->slots[scheduler->next_worker].state != SLOT_FREE) {
            scheduler->next_worker = (scheduler->next_worker + 1) % scheduler->pool->worker_count;
        }
        start_trial(scheduler, scheduler->next_worker);
    }
}

static void show_progress(Scheduler *scheduler) {
    if (scheduler->plan->quiet) {
        return;
    }
    int running = scheduler->slot_counts[SLOT_BUSY];
    if (signals_request() == REQUEST_DRAIN && !scheduler->announced_drain) {
        progress_clear(&scheduler->progress);
        log_note("Draining: no more trials start, and %d may finish.", running);
        scheduler->announced_drain = true;
    }
    progress_show(&scheduler->progress, store_visible_tally(scheduler->study->store), running,
                  scheduler->pool->now(scheduler->pool), scheduler_time_left(scheduler));
}

static StopReason run_loop(Scheduler *scheduler, Error *error) {
    Store *store = scheduler->study->store;
    // A lone worker's proposals must not depend on how long the master was idle.
    bool may_refine = scheduler->pool->worker_count > 1;
    bool has_refining = false;
    StopReason reason;
    while ((reason = scheduler_reason_to_stop(scheduler)) == STOP_NONE) {
        bool has_work = can_start_trial(scheduler) || has_refining;
        double timeout =
            has_work ? 0 : fmin(store_commit_delay(store), scheduler_time_left(scheduler));
        bool had_events = take_events(scheduler, timeout);
        has_refining |= had_events && may_refine;
        // A worker's result is safe before it gets more work, so a crash costs it one trial at
        // most.
        if (store_commit_delay(store) <= 0 && !store_commit(store, error)) {
            return STOP_ERROR;
        }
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
    const char *description = plan->data->description;
    log_note("%s %s: %d worker%s, %s surrogate%s%s", resumes ? "Resuming" : "Starting",
             plan->store_path, workers, workers == 1 ? "" : "s",
             surrogate_names[trial_queue_surrogate(study->queue)], *description ? ", " : "",
             description);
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
    Pool *pool = plan->pool;
    Scheduler scheduler = {
        .plan = plan,
        .pool = pool,
        .study = study,
        .progress = progress_begin(plan->experiment, store_tally(study->store), pool->now(pool)),
        .slots = memory_new(pool->worker_count, sizeof(WorkerSlot)),
        .slot_counts[SLOT_EXPECTED] = pool->worker_count,
    };
    if (!plan->quiet) {
        study->warn = show_warning;
        study->warn_context = &scheduler.progress;
        announce(&scheduler);
    }
    bool restored = isinf(scheduler_time_left(&scheduler)) ||
                    durations_restore(&study->durations, plan->store_path, &study->history, error);
    outcome->reason = restored ? run_loop(&scheduler, error) : STOP_ERROR;
    bool succeeded = scheduler_finish(&scheduler, outcome, error);
    free(scheduler.slots);
    return succeeded;
}
