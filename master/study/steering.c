#include "master/study/steering.h"

#include "master/study/pausing.h"

#include <limits.h>

void study_stop_trial(Study *study, int number, TrialAttempt *attempt, const Metrics *result) {
    TrialAttempt waiting = {.trial = number, .rungs.trial = number};
    pausing_release(study, number);
    if (attempt == NULL &&
        trial_queue_take_number(study->queue, number, INT_MAX, &waiting.queued)) {
        attempt = &waiting;
        study->running++;
    }
    if (attempt != NULL) {
        study_tell_stopped(study, attempt, result);
        return;
    }
    // The experiment has changed so that it could not have run again.
    store_trial_finished(study->store, number, TRIAL_PRUNED, result, &(AttemptEnd){0});
    study->finished++;
}

void study_set_guiding(Study *study, int number, bool guides) {
    History *history = &study->history;
    for (int position = history->count - 1; position >= 0; position--) {
        if (history->trials[position].number == number) {
            history_set_listed(history, position, guides);
            return;
        }
    }
}

void study_relearn(Study *study) {
    trial_queue_reread(study->queue);
    archive_free(&study->archive);
    study->archive =
        (Archive){.space = &study->experiment->space, .goals = &study->experiment->goals};
    archive_update(&study->archive, &study->history, study->history.finished_count);
    convergence_free(&study->convergence);
    convergence_update(&study->convergence, study->experiment, &study->history);
    kept_folders_reread(study->kept_folders);
}
