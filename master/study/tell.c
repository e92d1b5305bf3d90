// Ending an attempt: the trial finishes, or waits for another.
#include "master/study/continuation.h"
#include "master/study/learning.h"
#include "master/study/pausing.h"
#include "master/study/result_check.h"

#include <stdlib.h>

enum {
    FAILURES_SHOWN = 3,
    // A trial that takes down every worker that tries it must not take them all.
    MAX_WORKERS_LOST = 3,
};

static void end_attempt(Study *study, TrialAttempt *attempt, TrialState state) {
    pruner_finish(study->pruner, &attempt->rungs, state);
    free(attempt->final_report);
    free(attempt->last_step_report);
    attempt->final_report = attempt->last_step_report = NULL;
    study->running--;
    archive_update(&study->archive, &study->history, study->history.finished_count);
    pausing_end_if_spent(study);
}

static void warn_of_missing_cost(Study *study, int trial, const Metrics *metrics) {
    const Goals *goals = &study->experiment->goals;
    if (goals->cost != NULL && !(goals_cost(goals, metrics) >= 0) && !study->warned_of_cost) {
        study_warn(study,
                   "trial %d: search.cost is \"%s\", but its result has no positive number of that "
                   "name, so the search cannot weigh its cost",
                   trial, goals->cost);
        study->warned_of_cost = true;
    }
}

static void finish_trial(Study *study, TrialAttempt *attempt, TrialState state,
                         const AttemptResult *result) {
    double outcomes[GOALS_MAX_OBJECTIVES + GOALS_MAX_CONSTRAINTS];
    goals_outcomes(&study->experiment->goals, result->metrics, outcomes);
    if (study->store != NULL) {
        store_trial_attributes(study->store, attempt->trial, result->attributes);
        store_trial_finished(study->store, attempt->trial, state, result->metrics,
                             &(AttemptEnd){.reason = result->failure,
                                           .log = result->log,
                                           .seconds = attempt->seconds});
    }
    history_set_cost(&study->history, attempt->queued.position,
                     goals_cost(&study->experiment->goals, result->metrics));
    study->steps += !attempt->queued.earlier.has_steps;
    history_finish(&study->history, attempt->queued.position, state,
                   state == TRIAL_FAILED ? NULL : outcomes);
    convergence_update(&study->convergence, study->experiment, &study->history);
    study->finished++;
    study->failed_in_a_row = state == TRIAL_FAILED ? study->failed_in_a_row + 1 : 0;
    study->succeeded += state != TRIAL_FAILED;
    end_attempt(study, attempt, state);
}

static void fail_trial(Study *study, TrialAttempt *attempt, const AttemptResult *result) {
    if (++study->failed <= FAILURES_SHOWN) {
        study_warn(study, "trial %d failed: %s%s", attempt->trial, result->failure,
                   study->failed == FAILURES_SHOWN ? "; the view `failures` lists any more" : "");
    }
    result_describe_failure(attempt->trial, result->failure, result->log, &study->last_failure);
    finish_trial(study, attempt, TRIAL_FAILED, result);
}

static void run_again(Study *study, TrialAttempt *attempt, const AttemptEnd *end) {
    if (study->store != NULL) {
        store_trial_interrupted(study->store, attempt->trial, end);
    }
    attempt->queued.earlier.count++;
    if (attempt->is_pausing) {
        pausing_add(study, &attempt->queued, attempt->final_report);
    } else {
        trial_queue_put_back(study->queue, &attempt->queued);
    }
    end_attempt(study, attempt, TRIAL_INTERRUPTED);
}

void study_tell_interrupted(Study *study, TrialAttempt *attempt, const AttemptResult *result,
                            const char *reason) {
    Error told_at_its_end;
    learning_end(study, attempt, result->suggestions, attempt->has_stepped, &told_at_its_end);
    attempt->seconds = continuation_end(attempt, result->metrics);
    if (study->store != NULL) {
        store_trial_attributes(study->store, attempt->trial, result->attributes);
    }
    run_again(study, attempt,
              &(AttemptEnd){.reason = attempt->is_pausing ? REASON_PAUSED : reason,
                            .log = result->log,
                            .seconds = attempt->seconds});
}

// An attempt that has reported no numbers lets an earlier one's last step stand.
static Metrics result_of(const TrialAttempt *attempt, const AttemptResult *result) {
    if (attempt->final_report != NULL) {
        return *attempt->final_report;
    }
    if (attempt->last_step_report == NULL || attempt->has_stepped || result->metrics->count > 1) {
        return *result->metrics;
    }
    Metrics metrics = *attempt->last_step_report;
    metrics_set(&metrics, "seconds", metrics_get(result->metrics, "seconds"));
    return metrics;
}

TrialState study_tell(Study *study, TrialAttempt *attempt, const AttemptResult *result) {
    const Goals *goals = &study->experiment->goals;
    if (attempt->is_pausing && !pausing_came_too_late(study, attempt, result)) {
        study_tell_interrupted(study, attempt, result, NULL);
        return TRIAL_INTERRUPTED;
    }
    Error reason;
    bool valid;
    attempt->seconds = continuation_end(attempt, result->metrics);
    Metrics metrics = result_of(attempt, result);
    bool is_pruned = attempt->final_report != NULL || result->pruned_itself;
    if (is_pruned) {
        valid = result_is_finite(goals, &metrics, &reason);
    } else if (result->failure != NULL) {
        valid = error_fail(&reason, "%s", result->failure);
    } else {
        valid = result_is_complete(goals, &metrics, &reason);
    }

    bool has_result = valid && metrics_has(&metrics, goals->objectives[0].metric);
    valid = learning_end(study, attempt, result->suggestions, has_result, &reason) && valid;

    AttemptResult stored = *result;
    stored.suggestions = NULL;
    stored.metrics = &metrics;
    stored.failure = valid ? NULL : reason.message;
    if (valid) {
        TrialState state = is_pruned ? TRIAL_PRUNED : TRIAL_COMPLETE;
        if (state == TRIAL_COMPLETE) {
            durations_add(&study->durations, metrics_get(&metrics, "seconds"));
            warn_of_missing_cost(study, attempt->trial, &metrics);
        }
        finish_trial(study, attempt, state, &stored);
        return state;
    }
    if (attempt->queued.failures++ < study->experiment->search.retries) {
        study_tell_interrupted(study, attempt, &stored, reason.message);
        return TRIAL_INTERRUPTED;
    }
    // What it reported before it failed stays in its curve, and is no result.
    Metrics duration = {0};
    metrics_set(&duration, "seconds", metrics_get(&metrics, "seconds"));
    stored.metrics = &duration;
    fail_trial(study, attempt, &stored);
    return TRIAL_FAILED;
}

void study_tell_stopped(Study *study, TrialAttempt *attempt, const Metrics *result) {
    attempt->is_pausing = false;
    finish_trial(study, attempt, TRIAL_PRUNED, &(AttemptResult){.metrics = result});
}

void study_tell_lost(Study *study, TrialAttempt *attempt) {
    if (++attempt->queued.losses < MAX_WORKERS_LOST) {
        run_again(study, attempt,
                  &(AttemptEnd){.reason = "its worker was lost", .worker_lost = true});
    } else {
        fail_trial(study, attempt,
                   &(AttemptResult){.metrics = &(Metrics){0},
                                    .failure = "every worker that ran it was lost"});
    }
}

void study_abandon(Study *study, TrialAttempt *attempt) {
    end_attempt(study, attempt, TRIAL_INTERRUPTED);
}
