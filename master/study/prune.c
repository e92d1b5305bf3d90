// Taking a trial's intermediate results, and deciding whether it goes on.
#include "master/study/continuation.h"
#include "master/study/result_check.h"

static void warn_of_missing_metric(Study *study, const Metrics *metrics) {
    const Goals *goals = &study->experiment->goals;
    for (int i = 0; i < goals_outcome_count(goals) && !study->warned_of_curves; i++) {
        const char *name = goals_outcome_metric(goals, i);
        if (!metrics_has(metrics, name)) {
            study_warn(study,
                       "a step has no \"%s\"; trials are pruned only at steps that report every "
                       "objective and constraint",
                       name);
            study->warned_of_curves = true;
        }
    }
}

bool study_report_step(Study *study, TrialAttempt *attempt, int step, const Metrics *metrics) {
    const Goals *goals = &study->experiment->goals;
    if (attempt->final_report != NULL) {
        return false;
    }
    continuation_step(study, attempt, step, metrics);
    if (study->store != NULL) {
        store_trial_step(study->store, attempt->trial, step, metrics);
    }
    if (study->experiment->search.pruner == PRUNER_NONE) {
        return false;
    }
    warn_of_missing_metric(study, metrics);
    double outcomes[GOALS_MAX_OBJECTIVES + GOALS_MAX_CONSTRAINTS];
    goals_outcomes(goals, metrics, outcomes);
    Error diverged;
    bool past_warm_up = step >= study->experiment->search.prune_after;
    if (pruner_judge(study->pruner, &attempt->rungs, step, outcomes) ||
        (past_warm_up && !result_is_finite(goals, metrics, &diverged))) {
        attempt->final_report = memory_copy(metrics, 1, sizeof(Metrics));
    }
    return attempt->final_report != NULL;
}
