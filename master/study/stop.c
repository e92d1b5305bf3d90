#include "master/study/stop.h"

#include "common/base/text.h"
#include "master/study/steps.h"

#include <limits.h>
#include <math.h>

// When this many have failed in a row, the fault is not in the configurations: the first if none of
// this run has succeeded, and otherwise the second, unless failures were common before.
enum { FIRST_FAILURES = 10, LATER_FAILURES = 20 };
// How unlikely the later ones must be at the rate of failure before them.
#define OUTAGE_CHANCE 1e-6

const char *const stop_reason_names[] = {
    [STOP_NONE] = "running",      [STOP_TRIALS] = "trials",
    [STOP_STEPS] = "steps",       [STOP_EXHAUSTED] = "exhausted",
    [STOP_TARGET] = "target",     [STOP_PATIENCE] = "patience",
    [STOP_TIME] = "time",         [STOP_ALLOCATION] = "allocation",
    [STOP_DRAINED] = "drained",   [STOP_SIGNAL] = "signal",
    [STOP_FAILURES] = "failures", [STOP_NO_WORKERS] = "no workers",
    [STOP_ERROR] = "error",
};

StopReason stop_reason_from_name(const char *name) {
    StopReason reason = STOP_ERROR;
    while (reason != STOP_NONE && !text_equal(stop_reason_names[reason], name)) {
        reason--;
    }
    return reason;
}

bool stop_reason_ends_search(StopReason reason) {
    return (reason > STOP_NONE && reason < STOP_TIME) || reason == STOP_FAILURES;
}

static bool has_outage(const Study *study) {
    int in_a_row = study->failed_in_a_row;
    if (study->succeeded == 0) {
        return in_a_row >= FIRST_FAILURES;
    }
    double failed_before = study->failed - in_a_row;
    double rate = (failed_before + 1) / (failed_before + study->succeeded + 2);
    return in_a_row >= LATER_FAILURES && pow(rate, in_a_row) < OUTAGE_CHANCE;
}

int study_budget(const Study *study) {
    if (study->store == NULL) {
        return study->experiment->search.trials;
    }
    int budget = store_budget(study->store);
    return budget > 0 ? (int)fmin((double)budget + store_retries_started(study->store), INT_MAX)
                      : 0;
}

static StopReason own_reason(const Study *study) {
    int budget = study_budget(study);
    // What the user has queued runs even in a search that has converged.
    const ConfigRequest *request = study->store ? store_next_request(study->store) : NULL;
    if (has_outage(study)) {
        return STOP_FAILURES;
    }
    if (request != NULL && request->retry_of != 0) {
        return STOP_NONE;
    }
    if (request == NULL && study->convergence.target_trial != 0) {
        return STOP_TARGET;
    }
    if (budget > 0 && study->finished + study->running >= budget) {
        return STOP_TRIALS;
    }
    if (steps_are_spent(study)) {
        return STOP_STEPS;
    }
    int patience = study->experiment->search.patience;
    if (request == NULL && patience > 0 && study->convergence.since_improvement >= patience) {
        return STOP_PATIENCE;
    }
    return trial_queue_is_exhausted(study->queue) && study->paused.count == 0 ? STOP_EXHAUSTED
                                                                              : STOP_NONE;
}

StopReason study_stop_reason(const Study *study) {
    StopReason reason = own_reason(study);
    return reason == STOP_NONE && study->store && store_is_draining(study->store) ? STOP_DRAINED
                                                                                  : reason;
}
