#include "master/study/stop.h"

// When this many have failed and none has succeeded, the fault is not in the configurations.
enum { FIRST_FAILURES = 10 };

const char *const stop_reason_names[] = {
    [STOP_NONE] = "running",  [STOP_TRIALS] = "trials",         [STOP_EXHAUSTED] = "exhausted",
    [STOP_TIME] = "time",     [STOP_ALLOCATION] = "allocation", [STOP_DRAINED] = "drained",
    [STOP_SIGNAL] = "signal", [STOP_FAILURES] = "failures",     [STOP_NO_WORKERS] = "no workers",
    [STOP_ERROR] = "error",
};

StopReason study_stop_reason(const Study *study) {
    int budget = study->experiment->search.trials;
    if (study->succeeded == 0 && study->failed >= FIRST_FAILURES) {
        return STOP_FAILURES;
    }
    if (budget > 0 && study->finished + study->running >= budget) {
        return STOP_TRIALS;
    }
    return trial_queue_is_exhausted(study->queue) ? STOP_EXHAUSTED : STOP_NONE;
}
