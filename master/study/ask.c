// Starting an attempt at a trial.
#include "master/study/continuation.h"
#include "master/study/learning.h"

static const double *config_of(const Study *study, const TrialAttempt *attempt) {
    return study->history.trials[attempt->queued.position].config;
}

bool study_ask(Study *study, int worker, int waiting, TrialAttempt *attempt) {
    *attempt = (TrialAttempt){0};
    if (!trial_queue_take(study->queue, waiting, &attempt->queued)) {
        return false;
    }
    attempt->trial = study->history.trials[attempt->queued.position].number;
    attempt->rungs.trial = attempt->trial;
    study->running++;
    study->started++;
    continuation_begin(study, attempt);
    if (study->store != NULL) {
        store_trial_started(study->store, attempt->trial, worker, config_of(study, attempt),
                            attempt->earlier_seconds);
    }
    learning_begin(study, attempt);
    return true;
}

cJSON *study_parameters(const Study *study, const TrialAttempt *attempt) {
    if (study->discovery != NULL) {
        return discovery_proposal(study->discovery, attempt->queued.position);
    }
    return space_to_json(&study->experiment->space, config_of(study, attempt));
}
