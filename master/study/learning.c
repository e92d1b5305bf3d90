#include "master/study/learning.h"

#include "common/base/json.h"
#include "master/discovery/proposal.h"
#include "master/results/results.h"

#include <math.h>

static void store_changed_space(Study *study) {
    const cJSON *space = discovery_changed_space(study->discovery);
    if (space != NULL && study->store != NULL) {
        store_space_learned(study->store, space);
    }
}

static bool restore_trial(Study *study, Results *results, int position, Error *error) {
    const Trial *trial = &study->history.trials[position];
    cJSON *proposal, *suggestions;
    bool ok = results_learned_trial(results, trial->number, &proposal, &suggestions, error);
    discovery_set_proposal(study->discovery, position, proposal);
    bool has_result = trial_is_finished(trial->state)
                          ? isfinite(trial->outcomes[0])
                          : store_unfinished_trial(study->store, trial->number).earlier.has_steps;
    Error valid_when_stored;
    if (suggestions != NULL) {
        discovery_learn(study->discovery, position, suggestions, has_result, &valid_when_stored);
    }
    cJSON_Delete(proposal);
    cJSON_Delete(suggestions);
    return ok;
}

bool learning_restore(Study *study, const char *store_path, Error *error) {
    if (study->discovery == NULL || study->history.count == 0) {
        return true;
    }
    Results *results = results_open(store_path, error);
    if (results == NULL) {
        return false;
    }
    bool ok = true;
    for (int position = 0; ok && position < study->history.count; position++) {
        ok = study->history.trials[position].number == 0 ||
             restore_trial(study, results, position, error);
    }
    results_close(results);
    store_changed_space(study);
    return ok;
}

void learning_begin(Study *study, const TrialAttempt *attempt) {
    if (study->discovery == NULL || study->store == NULL) {
        return;
    }
    cJSON *proposal = discovery_proposal(study->discovery, attempt->queued.position);
    cJSON *parameters = proposal_values(proposal);
    store_trial_learned(study->store, attempt->trial, parameters, proposal, NULL);
    cJSON_Delete(parameters);
    cJSON_Delete(proposal);
}

// An attempt that loads a checkpoint need not ask again for what went into it.
static cJSON *with_earlier_attempts(const Study *study, const TrialAttempt *attempt,
                                    const cJSON *suggestions) {
    bool continues = experiment_resumes(study->experiment) || attempt->earlier_seconds > 0;
    cJSON *all = continues
                     ? discovery_suggestions_so_far(study->discovery, attempt->queued.position)
                     : memory_check(cJSON_CreateObject());
    for (const cJSON *item = cJSON_IsObject(suggestions) ? suggestions->child : NULL; item;
         item = item->next) {
        json_set(all, item->string, cJSON_Duplicate(item, true));
    }
    return all;
}

bool learning_end(Study *study, const TrialAttempt *attempt, const cJSON *suggestions,
                  bool has_result, Error *error) {
    if (study->discovery == NULL || (suggestions == NULL && !has_result)) {
        return true;
    }
    cJSON *all = with_earlier_attempts(study, attempt, suggestions);
    bool valid =
        discovery_learn(study->discovery, attempt->queued.position, all, has_result, error);
    if (valid) {
        store_changed_space(study);
        trial_queue_widen(study->queue);
    }
    if (valid && study->store != NULL) {
        cJSON *parameters = suggestions_values(all);
        store_trial_learned(study->store, attempt->trial, parameters, NULL, all);
        cJSON_Delete(parameters);
    }
    cJSON_Delete(all);
    return valid;
}

void learning_note(Study *study, const TrialAttempt *attempt, const cJSON *suggestions) {
    Error told_at_its_end;
    learning_end(study, attempt, suggestions, false, &told_at_its_end);
}
