// Taking a trial's intermediate results, and deciding whether it goes on.
#include "master/study/auto_pruner.h"
#include "master/study/continuation.h"
#include "master/study/result_check.h"
#include "master/study/steps.h"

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

static PruningVerdict judge(Study *study, TrialAttempt *attempt, int step, const Metrics *metrics,
                            bool reached_rung) {
    const SearchSettings *settings = &study->experiment->search;
    if (settings->pruner == PRUNER_AUTO) {
        if (!reached_rung || step < settings->prune_after) {
            return VERDICT_GO_ON;
        }
        if (study->running > 1) {
            archive_update(&study->archive, &study->history, study->history.finished_count);
        }
        return auto_pruner_judge(study, attempt);
    }
    double outcomes[GOALS_MAX_MEASURES];
    goals_outcomes(&study->experiment->goals, metrics, outcomes);
    attempt->is_outranked |= pruner_judge(study->pruner, &attempt->rungs, step, outcomes);
    return attempt->is_outranked ? VERDICT_PRUNE : VERDICT_GO_ON;
}

static PruningVerdict decide(Study *study, TrialAttempt *attempt, int step, const Metrics *metrics,
                             bool reached_rung) {
    const SearchSettings *settings = &study->experiment->search;
    PruningVerdict verdict = VERDICT_GO_ON;
    if (settings->pruner != PRUNER_NONE) {
        warn_of_missing_metric(study, metrics);
        Error diverged;
        if (step >= settings->prune_after &&
            !result_is_finite(&study->experiment->goals, metrics, &diverged)) {
            return VERDICT_PRUNE;
        }
        verdict = judge(study, attempt, step, metrics, reached_rung);
    }
    const Horizon *horizon = forecaster_horizon(study->archive.forecaster);
    if (steps_are_spent(study) && (horizon->learned > 0 || study->steps > settings->steps)) {
        verdict = VERDICT_PRUNE;
    }
    // At a trial's last step there is nothing left to save.
    const double *config = study->history.trials[attempt->queued.position].config;
    return verdict == VERDICT_GO_ON || horizon_may_end(horizon, config, step) ? VERDICT_GO_ON
                                                                              : verdict;
}

bool study_report_step(Study *study, TrialAttempt *attempt, int step, const Metrics *metrics) {
    bool is_saving = attempt->is_pausing && experiment_resumes(study->experiment);
    if (attempt->final_report != NULL && !is_saving) {
        return false;
    }
    continuation_step(study, attempt, step, metrics);
    if (study->store != NULL) {
        store_trial_step(study->store, attempt->trial, step, metrics);
    }
    bool reached_rung = steps_record(study, attempt->queued.position, step, metrics);
    if (is_saving) {
        Error diverged;
        *attempt->final_report = *metrics;
        attempt->is_pausing = result_is_finite(&study->experiment->goals, metrics, &diverged);
        return false;
    }
    PruningVerdict verdict = decide(study, attempt, step, metrics, reached_rung);
    if (verdict != VERDICT_GO_ON) {
        attempt->final_report = memory_copy(metrics, 1, sizeof(Metrics));
        attempt->is_pausing = verdict == VERDICT_PAUSE;
    }
    return verdict != VERDICT_GO_ON;
}
