// The end of a run: what is stored last, and whether the run counts as a success.
#include "common/os/signals.h"
#include "master/join/takeover.h"
#include "master/scheduler/state.h"
#include "master/study/pausing.h"

#include <math.h>

// How long a finished search waits for a reader to let its last results into the store.
#define CLOSING_TIMEOUT 90.0

bool scheduler_reason_is_success(StopReason reason, Error *error) {
    if (reason == STOP_SIGNAL) {
        return error_fail(error, "stopped by a signal");
    }
    return reason != STOP_NO_WORKERS || error_fail(error, "every worker is lost");
}

static bool check_outcome(const Study *study, const SearchOutcome *outcome, Error *error) {
    bool all_failed = outcome->failed > 0 && outcome->complete + outcome->pruned == 0;
    if (outcome->reason == STOP_ERROR || !scheduler_reason_is_success(outcome->reason, error)) {
        return false;
    }
    if (outcome->reason == STOP_FAILURES && study->succeeded > 0) {
        return error_fail(error,
                          "%d trials failed in a row, so the search has stopped and kept the rest "
                          "of its budget; the last was %s",
                          study->failed_in_a_row, study->last_failure.message);
    }
    if (outcome->reason == STOP_FAILURES || (all_failed && study->failed > 0)) {
        return error_fail(error, "all %d trials of this run failed; the last was %s", study->failed,
                          study->last_failure.message);
    }
    return !all_failed || error_fail(error, "all %d stored trials have failed", outcome->failed);
}

bool scheduler_finish(Scheduler *scheduler, SearchOutcome *outcome, Error *error) {
    Study *study = scheduler->study;
    Pool *pool = scheduler->pool;
    progress_clear(&scheduler->progress);
    // The trials of joined jobs go on, for the next master to adopt.
    for (WorkerSlot *slot = NULL; (slot = scheduler_next_slot(scheduler, slot));) {
        if (slot->state == SLOT_BUSY && slot->job->remote == NULL) {
            pool->interrupt(pool, slot->worker, 0);
        }
        if (slot->state == SLOT_BUSY) {
            study_abandon(study, &slot->attempt);
        }
    }
    // A resumed search may be over before any of its attempts ends.
    if (stop_reason_ends_search(outcome->reason)) {
        pausing_end_if_spent(study);
    }
    store_workers_released(study->store);
    if (outcome->reason != STOP_ERROR && !store_commit(study->store, error)) {
        outcome->reason = STOP_ERROR;
    }
    const StoreTally *tally = store_tally(study->store);
    outcome->complete = tally->complete;
    outcome->pruned = tally->pruned;
    outcome->failed = tally->failed;
    outcome->budget = study_budget(study);
    outcome->started = study->started;
    outcome->typical_seconds = study->durations.median;
    bool succeeded = check_outcome(study, outcome, error);

    double until_end = scheduler->plan->limits->allocation_end - pool->now(pool);
    bool hurry = outcome->reason == STOP_ERROR || signals_request() == REQUEST_STOP;
    double timeout = hurry ? 0 : fmax(0, fmin(CLOSING_TIMEOUT, until_end));
    int run = store_run_number(study->store);
    bool is_drained = outcome->reason == STOP_DRAINED && store_is_draining(study->store);
    Error closing;
    if (!study_close(study, stop_reason_names[outcome->reason], timeout, &closing) &&
        outcome->reason != STOP_ERROR) {
        outcome->reason = STOP_ERROR;
        *error = closing;
        succeeded = false;
    }
    outcome->jobs_left =
        scheduler_part_from_jobs(scheduler, outcome->reason != STOP_ERROR,
                                 is_drained || stop_reason_ends_search(outcome->reason));
    takeover_remove_claims(scheduler->plan->store_path, run);
    return succeeded;
}
