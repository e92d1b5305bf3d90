// Starting an attempt at a trial.
#include "common/base/json.h"
#include "common/base/text.h"
#include "master/study/auto_pruner.h"
#include "master/study/continuation.h"
#include "master/study/learning.h"
#include "master/study/pausing.h"
#include "master/study/stop.h"

#include <stdlib.h>

static const double *config_of(const Study *study, const TrialAttempt *attempt) {
    return study->history.trials[attempt->queued.position].config;
}

bool study_ask(Study *study, int worker, int waiting, TrialAttempt *attempt) {
    *attempt = (TrialAttempt){0};
    study_trim_folders(study);

    archive_update(&study->archive, &study->history, study->history.finished_count);
    if (study->history.prunes_by_forecast) {
        study->history.may_explore = auto_pruner_may_explore(study);
        attempt->allowance = auto_pruner_allowance(study);
    }
    if (!pausing_take(study, waiting, attempt)) {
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

static bool has_parameters(const Study *study, const TrialAttempt *attempt, const char *text) {
    cJSON *parameters = study_parameters(study, attempt);
    char *own = json_print(parameters);
    bool same = text_equal(own, text);
    free(own);
    cJSON_Delete(parameters);
    return same;
}

bool study_adopt(Study *study, int worker, int trial, const char *parameters,
                 const EarlierAttempts *earlier, TrialAttempt *attempt) {
    *attempt = (TrialAttempt){.trial = trial, .rungs.trial = trial};
    if (!trial_queue_take_number(study->queue, trial, earlier->count + 1, &attempt->queued)) {
        return false;
    }
    if (!has_parameters(study, attempt, parameters)) {
        trial_queue_put_back(study->queue, &attempt->queued);
        return false;
    }
    attempt->queued.earlier = *earlier;
    study->running++;
    continuation_begin(study, attempt);
    store_trial_adopted(study->store, trial, worker);
    return true;
}

cJSON *study_parameters(const Study *study, const TrialAttempt *attempt) {
    if (study->discovery != NULL) {
        return discovery_proposal(study->discovery, attempt->queued.position);
    }
    return space_to_json(&study->experiment->space, config_of(study, attempt));
}
