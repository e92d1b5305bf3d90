// The end of a run: what is stored last, and whether the run counts as a success.
#include "common/os/signals.h"
#include "master/scheduler/state.h"

#include <math.h>

// How long a finished search waits for a reader to let its last results into the store.
#define CLOSING_TIMEOUT 90.0

static bool check_outcome(const Study *study, const SearchOutcome *outcome, Error *error) {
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
    for (int worker = 0; worker < pool->worker_count; worker++) {
        if (scheduler->slots[worker].state == SLOT_BUSY) {
            pool->cancel(pool, worker);
            study_abandon(study, &scheduler->slots[worker].attempt);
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
    bool succeeded = check_outcome(study, outcome, error);

    double until_end = scheduler->plan->allocation_end - pool->now(pool);
    bool hurry = outcome->reason == STOP_ERROR || signals_request() == REQUEST_STOP;
    double timeout = hurry ? 0 : fmax(0, fmin(CLOSING_TIMEOUT, until_end));
    Error closing;
    if (!study_close(study, stop_reason_names[outcome->reason], timeout, &closing) &&
        outcome->reason != STOP_ERROR) {
        outcome->reason = STOP_ERROR;
        *error = closing;
        return false;
    }
    return succeeded;
}
