#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/os/signals.h"
#include "master/exchange/warm_start.h"
#include "master/study/state.h"

#include <math.h>
#include <stdlib.h>

// When this many have failed and none has succeeded, the fault is not in the configurations.
enum { FIRST_FAILURES = 10 };
// The longest that one turn of the loop takes events, or proposes, before it attends to the rest.
#define PHASE_SECONDS 0.05
// How long a finished search waits for a reader to let its last results into the store.
#define CLOSING_PATIENCE 90.0

const char *const stop_reason_names[] = {
    [STOP_NONE] = "running",  [STOP_TRIALS] = "trials",         [STOP_EXHAUSTED] = "exhausted",
    [STOP_TIME] = "time",     [STOP_ALLOCATION] = "allocation", [STOP_DRAINED] = "drained",
    [STOP_SIGNAL] = "signal", [STOP_FAILURES] = "failures",     [STOP_NO_WORKERS] = "no workers",
    [STOP_ERROR] = "error",
};

static double time_budget_end(const Study *study) {
    double budget = study->experiment->search.time;
    return budget > 0 ? study->plan->started + budget : INFINITY;
}

static double time_left(const Study *study) {
    return fmin(time_budget_end(study), study->plan->allocation_end) -
           study->pool->now(study->pool);
}

static StopReason time_reason(const Study *study) {
    return time_budget_end(study) <= study->plan->allocation_end ? STOP_TIME : STOP_ALLOCATION;
}

// They get a while to come back, since they may only have been paused or cut off.
static bool has_lost_every_worker(const Study *study) {
    return study->slot_counts[SLOT_LOST] == study->pool->worker_count &&
           study->pool->now(study->pool) >
               study->last_loss + study->experiment->search.heartbeat_timeout;
}

// Why no trial may start now. Some of these reasons pass when a running trial ends.
static StopReason reason_to_hold(const Study *study) {
    int budget = study->experiment->search.trials;
    if (study->succeeded == 0 && study->failed >= FIRST_FAILURES) {
        return STOP_FAILURES;
    }
    if (budget > 0 && study->finished + study->slot_counts[SLOT_BUSY] >= budget) {
        return STOP_TRIALS;
    }
    if (trial_queue_is_exhausted(study->trial_queue)) {
        return STOP_EXHAUSTED;
    }
    if (signals_request() != REQUEST_NONE) {
        return signals_request() == REQUEST_DRAIN ? STOP_DRAINED : STOP_SIGNAL;
    }
    if (time_left(study) <= study->durations.median) {
        return time_reason(study);
    }
    return has_lost_every_worker(study) ? STOP_NO_WORKERS : STOP_NONE;
}

static StopReason reason_to_stop(const Study *study) {
    if (study->slot_counts[SLOT_BUSY] == 0) {
        return reason_to_hold(study);
    }
    if (signals_request() == REQUEST_STOP) {
        return STOP_SIGNAL;
    }
    return time_left(study) <= 0 ? time_reason(study) : STOP_NONE;
}

static bool can_start_trial(const Study *study) {
    return study->slot_counts[SLOT_FREE] > 0 && reason_to_hold(study) == STOP_NONE;
}

// Returns whether there were any.
static bool take_events(Study *study, double patience) {
    PoolEvent event;
    if (!study->pool->wait(study->pool, patience, &event)) {
        return false;
    }
    double until = clock_monotonic() + PHASE_SECONDS;
    do {
        // Trials that the same signal has hit must not count as failed.
        if (signals_request() == REQUEST_STOP) {
            break;
        }
        study_handle_event(study, &event);
    } while (clock_monotonic() < until && study->pool->wait(study->pool, 0, &event));
    return true;
}

// Resting is only for others to take the trials.
static void end_rests(Study *study) {
    bool others_work = study->slot_counts[SLOT_BUSY] + study->slot_counts[SLOT_FREE] > 0;
    double now = study->pool->now(study->pool);
    for (int worker = 0; worker < study->pool->worker_count && study->slot_counts[SLOT_RESTING] > 0;
         worker++) {
        const Slot *slot = &study->slots[worker];
        if (slot->state == SLOT_RESTING && (!others_work || now >= slot->rests_until)) {
            study_set_slot(study, worker, SLOT_FREE);
        }
    }
}

static void start_trial(Study *study, int worker) {
    Slot *slot = &study->slots[worker];
    if (!trial_queue_take(study->trial_queue, study->slot_counts[SLOT_FREE] - 1, &slot->task)) {
        return;
    }
    const Trial *trial = &study->history.trials[slot->task.position];
    slot->climb.trial = trial->number;
    study_set_slot(study, worker, SLOT_BUSY);
    study->started++;
    store_trial_started(study->store, trial->number, worker + 1, trial->config);
    cJSON *parameters = space_to_json(&study->experiment->space, trial->config);
    study->pool->submit(study->pool, worker, trial->number, parameters);
    cJSON_Delete(parameters);
}

// Takes the workers in turn, so that none is passed over while the master is behind.
static void start_trials(Study *study) {
    double until = clock_monotonic() + PHASE_SECONDS;
    while (can_start_trial(study) && clock_monotonic() < until) {
        while (study->slots[study->next_worker].state != SLOT_FREE) {
            study->next_worker = (study->next_worker + 1) % study->pool->worker_count;
        }
        start_trial(study, study->next_worker);
    }
}

static void show_progress(Study *study) {
    if (study->plan->quiet) {
        return;
    }
    if (signals_request() == REQUEST_DRAIN && !study->announced_drain) {
        progress_clear(&study->progress);
        log_note("Draining: no more trials start, and %d may finish.",
                 study->slot_counts[SLOT_BUSY]);
        study->announced_drain = true;
    }
    progress_show(&study->progress, store_visible_tally(study->store),
                  study->slot_counts[SLOT_BUSY], study->pool->now(study->pool), time_left(study));
}

static StopReason run_loop(Study *study, Error *error) {
    // A lone worker's proposals must not depend on how long the master was idle.
    bool may_refine = study->pool->worker_count > 1;
    bool has_refining = false;
    StopReason reason;
    while ((reason = reason_to_stop(study)) == STOP_NONE) {
        bool has_work = can_start_trial(study) || has_refining;
        double patience = has_work ? 0 : fmin(store_commit_delay(study->store), time_left(study));
        bool had_events = take_events(study, patience);
        has_refining |= had_events && may_refine;
        // A worker's result is safe before it gets more work, so a crash costs it one trial at
        // most.
        if (store_commit_delay(study->store) <= 0 && !store_commit(study->store, error)) {
            return STOP_ERROR;
        }
        end_rests(study);
        start_trials(study);
        show_progress(study);
        if (has_refining && !had_events && !can_start_trial(study)) {
            has_refining = trial_queue_refine(study->trial_queue);
        }
    }
    return reason;
}

static void announce(const Study *study) {
    const StudyPlan *plan = study->plan;
    int workers = study->pool->worker_count;
    bool resumes = study->finished > 0 || study->history.pending_count > 0;
    const char *description = plan->data->description;
    log_note("%s %s: %d worker%s, %s surrogate%s%s", resumes ? "Resuming" : "Starting",
             plan->store_path, workers, workers == 1 ? "" : "s",
             surrogate_names[trial_queue_surrogate(study->trial_queue)], *description ? ", " : "",
             description);
    if (resumes) {
        log_note("It holds %d finished and %d interrupted trials.", study->finished,
                 study->history.pending_count);
    }
    // Said now, since nothing can be after SIGKILL, or through Open MPI 5's mpirun after SIGTERM.
    log_note("If it is stopped, the same command resumes it.");
}

static bool judge_run(const Study *study, const StudyOutcome *outcome, Error *error) {
    bool all_failed = outcome->failed > 0 && outcome->complete + outcome->pruned == 0;
    if (outcome->reason == STOP_ERROR) {
        return false;
    }
    if (outcome->reason == STOP_SIGNAL) {
        return error_fail(error, "stopped by a signal");
    }
    if (outcome->reason == STOP_NO_WORKERS) {
        return error_fail(error, "every worker is lost");
    }
    if (outcome->reason == STOP_FAILURES || (all_failed && study->failed > 0)) {
        return error_fail(error, "all %d trials of this run failed; the last was %s", study->failed,
                          study->last_failure.message);
    }
    return !all_failed || error_fail(error, "all %d stored trials have failed", outcome->failed);
}

// Stores what is left, and closes the store.
static bool conclude(Study *study, StudyOutcome *outcome, Error *error) {
    progress_clear(&study->progress);
    for (int worker = 0; worker < study->pool->worker_count; worker++) {
        if (study->slots[worker].state == SLOT_BUSY) {
            study->pool->cancel(study->pool, worker);
            study_end_attempt(study, worker, TRIAL_INTERRUPTED);
        }
    }
    if (outcome->reason != STOP_ERROR && !store_commit(study->store, error)) {
        outcome->reason = STOP_ERROR;
    }
    const StoreTally *tally = store_tally(study->store);
    outcome->complete = tally->complete;
    outcome->pruned = tally->pruned;
    outcome->failed = tally->failed;
    outcome->started = study->started;
    outcome->typical_seconds = study->durations.median;

    double until_end = study->plan->allocation_end - study->pool->now(study->pool);
    bool hurry = outcome->reason == STOP_ERROR || signals_request() == REQUEST_STOP;
    double patience = hurry ? 0 : fmax(0, fmin(CLOSING_PATIENCE, until_end));
    Error closing;
    if (!store_close(study->store, stop_reason_names[outcome->reason], patience, &closing) &&
        outcome->reason != STOP_ERROR) {
        outcome->reason = STOP_ERROR;
        *error = closing;
    }
    return judge_run(study, outcome, error);
}

static bool run_on_store(Study *study, StudyOutcome *outcome, Error *error) {
    const Experiment *experiment = study->experiment;
    const SearchSettings *settings = &experiment->search;
    const StoreTally *tally = store_tally(study->store);
    study->trial_queue = trial_queue_create(experiment, study->store, &study->history);
    study->pruner = pruner_create(settings->pruner, settings->prune_after, &experiment->goals);
    study->progress = progress_begin(experiment, tally, study->pool->now(study->pool));
    study->slots = memory_new(study->pool->worker_count, sizeof *study->slots);
    study->slot_counts[SLOT_EXPECTED] = study->pool->worker_count;
    study->finished = tally_finished(tally);
    if (!study->plan->quiet) {
        announce(study);
    }
    bool restored =
        pruner_restore(study->pruner, study->store, &study->history, error) &&
        (isinf(time_left(study)) ||
         durations_restore(&study->durations, study->plan->store_path, &study->history, error));
    outcome->reason = restored ? run_loop(study, error) : STOP_ERROR;
    bool succeeded = conclude(study, outcome, error);
    free(study->slots);
    pruner_free(study->pruner);
    trial_queue_free(study->trial_queue);
    return succeeded;
}

bool study_run(const StudyPlan *plan, StudyOutcome *outcome, Error *error) {
    const Experiment *experiment = plan->experiment;
    *outcome = (StudyOutcome){0};
    Study study = {
        .plan = plan,
        .experiment = experiment,
        .pool = plan->pool,
        .history = history_make(experiment->space.count, goals_outcome_count(&experiment->goals)),
    };
    if (warm_start_read(experiment, &study.history, error)) {
        study.store = store_open(plan->store_path, experiment, plan->data, &study.history, error);
    }
    bool succeeded = study.store != NULL && run_on_store(&study, outcome, error);
    history_free(&study.history);
    return succeeded;
}
