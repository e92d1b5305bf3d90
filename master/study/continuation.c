#include "master/study/continuation.h"

#include <math.h>

void continuation_begin(const Study *study, TrialAttempt *attempt) {
    const EarlierAttempts *earlier = &attempt->queued.earlier;
    bool continues = earlier->has_steps || experiment_resumes(study->experiment);
    attempt->earlier_seconds = continues ? earlier->seconds : 0;
}

void continuation_step(Study *study, TrialAttempt *attempt, int step, const Metrics *metrics) {
    EarlierAttempts *earlier = &attempt->queued.earlier;
    if (!attempt->has_stepped && earlier->count > 0) {
        if (earlier->has_steps && step <= earlier->first_step) {
            attempt->earlier_seconds = 0;
        }
        if (study->store != NULL) {
            store_trial_rewind(study->store, attempt->trial, step, attempt->earlier_seconds);
        }
    }
    attempt->has_stepped = true;
    if (!earlier->has_steps || step < earlier->first_step) {
        earlier->first_step = step;
    }
    earlier->has_steps = true;
    earlier->last_step = step;
    earlier->seconds = fmax(attempt->earlier_seconds, metrics_get(metrics, "seconds"));
}

double continuation_end(TrialAttempt *attempt, const Metrics *metrics) {
    double seconds = metrics_get(metrics, "seconds");
    attempt->queued.earlier.seconds = fmax(attempt->earlier_seconds, seconds);
    return seconds - attempt->earlier_seconds;
}
