#include "master/study/pausing.h"

#include "master/study/auto_pruner.h"
#include "master/study/screening.h"
#include "master/study/steps.h"
#include "master/study/stop.h"

#include <math.h>
#include <stdlib.h>

// Beyond so many, the least promising is pruned. This bounds the cost of a choice.
enum { MAX_PAUSED = 256 };

void paused_trials_free(PausedTrials *paused) {
    for (int i = 0; i < paused->count; i++) {
        free(paused->trials[i].last_report);
    }
    free(paused->trials);
}

bool pausing_is_possible(const Experiment *experiment) {
    return experiment->search.pruner == PRUNER_AUTO &&
           (experiment_resumes(experiment) || experiment_is_built_in(experiment));
}

bool pausing_may_be_done(const Study *study, int position) {
    const Trial *trial = &study->history.trials[position];
    return horizon_may_end(forecaster_horizon(study->archive.forecaster), trial->config,
                           trial->last_step);
}

void pausing_add(Study *study, const QueuedTrial *queued, const Metrics *last_report) {
    PausedTrials *paused = &study->paused;
    paused->trials =
        memory_reserve(paused->trials, &paused->capacity, paused->count + 1, sizeof(PausedTrial));
    paused->trials[paused->count++] =
        (PausedTrial){*queued, memory_copy(last_report, 1, sizeof(Metrics)),
                      pausing_may_be_done(study, queued->position)};
    study->history.trials[queued->position].state = TRIAL_INTERRUPTED;
}

static QueuedTrial remove_paused(PausedTrials *paused, int slot) {
    QueuedTrial queued = paused->trials[slot].queued;
    free(paused->trials[slot].last_report);
    paused->trials[slot] = paused->trials[--paused->count];
    return queued;
}

static void prune_paused(Study *study, int slot) {
    const Goals *goals = &study->experiment->goals;
    Metrics *report = study->paused.trials[slot].last_report;
    const QueuedTrial *queued = &study->paused.trials[slot].queued;
    int position = queued->position;
    metrics_set(report, "seconds", fmax(queued->earlier.seconds, metrics_get(report, "seconds")));
    if (study->store != NULL) {
        store_trial_finished(study->store, study->history.trials[position].number, TRIAL_PRUNED,
                             report, &(AttemptEnd){0});
    }
    double outcomes[GOALS_MAX_MEASURES];
    goals_outcomes(goals, report, outcomes);
    history_finish(&study->history, position, TRIAL_PRUNED, outcomes);
    convergence_update(&study->convergence, study->experiment, &study->history);
    study->finished++;
    study->succeeded++;
    remove_paused(&study->paused, slot);
}

static void prune_all_paused(Study *study) {
    while (study->paused.count > 0) {
        prune_paused(study, study->paused.count - 1);
    }
}

void pausing_release(Study *study, int number) {
    for (int slot = 0; slot < study->paused.count; slot++) {
        if (study->history.trials[study->paused.trials[slot].queued.position].number == number) {
            QueuedTrial queued = remove_paused(&study->paused, slot);
            trial_queue_put_back(study->queue, &queued);
            return;
        }
    }
}

void pausing_end_if_spent(Study *study) {
    StopReason reason = study->paused.count > 0 ? study_stop_reason(study) : STOP_NONE;
    if (reason == STOP_STEPS || reason == STOP_TARGET || reason == STOP_PATIENCE ||
        (reason == STOP_TRIALS && study->running == 0)) {
        prune_all_paused(study);
    }
}

typedef struct {
    double lag, forecast;
} Prospect;

// The forecast decides among trials whose curves say too little to have a lag.
static bool is_better(Prospect a, Prospect b) {
    return a.lag != b.lag ? a.lag < b.lag : a.forecast < b.forecast;
}

// Prunes the hopeless. Returns the slot of the most promising that should go on now, or -1.
static int review(Study *study) {
    PausedTrials *paused = &study->paused;
    int best = -1, worst = -1;
    Prospect of_best = {0}, of_worst = {0};
    for (int slot = 0; slot < paused->count;) {
        int position = paused->trials[slot].queued.position;
        Prospect prospect = {auto_pruner_lag(study, position),
                             forecaster_predict(study->archive.forecaster, position, 0).mean};
        PruningVerdict verdict = auto_pruner_verdict(study, position, prospect.lag);
        if (verdict == VERDICT_PRUNE) {
            prune_paused(study, slot);
            continue;
        }
        if (verdict == VERDICT_GO_ON && (best < 0 || is_better(prospect, of_best))) {
            best = slot;
            of_best = prospect;
        }
        if (worst < 0 || is_better(of_worst, prospect)) {
            worst = slot;
            of_worst = prospect;
        }
        slot++;
    }
    if (best < 0 && paused->count >= MAX_PAUSED) {
        prune_paused(study, worst);
    }
    return best;
}

static void continue_paused(Study *study, int slot, TrialAttempt *attempt) {
    const PausedTrial *paused = &study->paused.trials[slot];
    if (paused->may_be_done || pausing_may_be_done(study, paused->queued.position)) {
        attempt->last_step_report = memory_copy(paused->last_report, 1, sizeof(Metrics));
    }
    attempt->queued = remove_paused(&study->paused, slot);
    study->history.trials[attempt->queued.position].state = TRIAL_RUNNING;
}

bool pausing_take(Study *study, int waiting, TrialAttempt *attempt) {
    QueuedTrial *queued = &attempt->queued;
    // All that such a trial lacks is its result.
    for (int slot = 0; slot < study->paused.count; slot++) {
        if (study->paused.trials[slot].may_be_done) {
            continue_paused(study, slot, attempt);
            return true;
        }
    }
    if (study->paused.count == 0 || trial_queue_has_waiting(study->queue)) {
        return trial_queue_take(study->queue, waiting, queued);
    }
    int budget = study_budget(study);
    bool is_last_chance =
        trial_queue_is_exhausted(study->queue) ||
        (budget > 0 && study->finished + study->running + study->paused.count >= budget);
    int best = is_last_chance || !screening_is_on(study) ? review(study) : -1;
    if (best >= 0) {
        continue_paused(study, best, attempt);
        return true;
    }
    if (is_last_chance) {
        prune_all_paused(study);
        return false;
    }
    return trial_queue_take(study->queue, waiting, queued);
}

bool pausing_came_too_late(const Study *study, TrialAttempt *attempt, const AttemptResult *result) {
    // A built-in model that is stopped succeeds with its result so far.
    if (!experiment_resumes(study->experiment) || result->failure != NULL) {
        return false;
    }
    free(attempt->final_report);
    attempt->final_report = NULL;
    attempt->is_pausing = false;
    return true;
}
