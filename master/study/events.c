// What the study makes of its workers' news.
#include "common/base/log.h"
#include "common/base/text.h"
#include "master/study/result_check.h"
#include "master/study/state.h"

#include <stdlib.h>

enum {
    FAILURES_SHOWN = 3,
    // A trial that takes down every worker that tries it must not take them all.
    MAX_WORKERS_LOST = 3,
    FAILURES_BEFORE_REST = 5,
    MAX_OUTCOMES = GOALS_MAX_OBJECTIVES + GOALS_MAX_CONSTRAINTS,
};

static void warn(Study *study, const char *format, ...) PRINTF_LIKE(2);

static void warn(Study *study, const char *format, ...) {
    if (study->plan->quiet) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    char *text = text_format_list(format, arguments);
    va_end(arguments);
    progress_clear(&study->progress);
    log_warning("%s", text);
    free(text);
}

void study_set_slot(Study *study, int worker, SlotState state) {
    study->slot_counts[study->slots[worker].state]--;
    study->slot_counts[state]++;
    study->slots[worker].state = state;
}

void study_end_attempt(Study *study, int worker, TrialState state) {
    Slot *slot = &study->slots[worker];
    pruner_finish(study->pruner, &slot->climb, state);
    free(slot->final_report);
    slot->final_report = NULL;
    study_set_slot(study, worker, SLOT_FREE);
}

static int trial_of(const Study *study, int worker) {
    return study->history.trials[study->slots[worker].task.position].number;
}

static void finish_trial(Study *study, int worker, TrialState state, const Metrics *metrics,
                         const char *reason, const char *log) {
    double outcomes[MAX_OUTCOMES];
    goals_outcomes(&study->experiment->goals, metrics, outcomes);
    store_trial_finished(study->store, trial_of(study, worker), state, metrics, reason, log);
    history_finish(&study->history, study->slots[worker].task.position, state,
                   state == TRIAL_FAILED ? NULL : outcomes);
    study->finished++;
    study->succeeded += state != TRIAL_FAILED;
    study_end_attempt(study, worker, state);
}

static void fail_trial(Study *study, int worker, const Metrics *metrics, const char *reason,
                       const char *log) {
    int trial = trial_of(study, worker);
    if (++study->failed <= FAILURES_SHOWN) {
        warn(study, "trial %d failed: %s%s", trial, reason,
             study->failed == FAILURES_SHOWN ? "; the view `failures` lists any more" : "");
    }
    result_describe_failure(trial, reason, log, &study->last_failure);
    finish_trial(study, worker, TRIAL_FAILED, metrics, reason, log);
}

static void run_again(Study *study, int worker, const char *reason) {
    store_trial_interrupted(study->store, trial_of(study, worker), reason);
    trial_queue_put_back(study->trial_queue, &study->slots[worker].task);
    study_end_attempt(study, worker, TRIAL_INTERRUPTED);
}

// A worker whose host lacks the data or a GPU fails each trial at once, and would spend the whole
// budget while the others train.
static void rest_if_failing(Study *study, int worker) {
    Slot *slot = &study->slots[worker];
    int rests = slot->failures_in_a_row - FAILURES_BEFORE_REST + 1;
    if (rests < 1 || study->durations.median == 0 || study->slot_counts[SLOT_BUSY] == 0) {
        return;
    }
    if (!study->warned_of_resting) {
        warn(study,
             "worker %d has failed %d times in a row, and gets fewer trials until one succeeds",
             worker + 1, slot->failures_in_a_row);
        study->warned_of_resting = true;
    }
    slot->rests_until = study->pool->now(study->pool) + rests * study->durations.median;
    study_set_slot(study, worker, SLOT_RESTING);
}

static void take_result(Study *study, const PoolEvent *event) {
    const Goals *goals = &study->experiment->goals;
    Slot *slot = &study->slots[event->worker];
    Error reason;
    bool valid;
    Metrics metrics = slot->final_report ? *slot->final_report : event->metrics;
    if (slot->final_report != NULL) {
        valid = result_is_finite(goals, &metrics, &reason);
    } else if (event->failure != NULL) {
        valid = error_fail(&reason, "%s", event->failure);
    } else {
        valid = result_is_complete(goals, &metrics, &reason);
    }

    if (valid) {
        TrialState state = slot->final_report ? TRIAL_PRUNED : TRIAL_COMPLETE;
        if (state == TRIAL_COMPLETE) {
            durations_add(&study->durations, metrics_get(&metrics, "seconds"));
        }
        finish_trial(study, event->worker, state, &metrics, NULL, event->log);
    } else if (slot->task.failures++ < study->experiment->search.retries) {
        run_again(study, event->worker, reason.message);
    } else {
        // What it reported before it failed stays in its curve, and is no result.
        Metrics duration = {0};
        metrics_set(&duration, "seconds", metrics_get(&metrics, "seconds"));
        fail_trial(study, event->worker, &duration, reason.message, event->log);
    }
    slot->failures_in_a_row = valid ? 0 : slot->failures_in_a_row + 1;
    rest_if_failing(study, event->worker);
}

static void warn_of_missing_metric(Study *study, const Metrics *metrics) {
    const Goals *goals = &study->experiment->goals;
    for (int i = 0; i < goals_outcome_count(goals) && !study->warned_of_curves; i++) {
        const char *name = goals_outcome_metric(goals, i);
        if (!metrics_has(metrics, name)) {
            warn(study,
                 "a step has no \"%s\"; trials are pruned only at steps that report every "
                 "objective and constraint",
                 name);
            study->warned_of_curves = true;
        }
    }
}

static void take_step(Study *study, const PoolEvent *event) {
    const Goals *goals = &study->experiment->goals;
    Slot *slot = &study->slots[event->worker];
    if (slot->final_report != NULL) {
        return;
    }
    store_trial_step(study->store, trial_of(study, event->worker), event->step, &event->metrics);
    if (study->experiment->search.pruner == PRUNER_NONE) {
        return;
    }
    warn_of_missing_metric(study, &event->metrics);
    double outcomes[MAX_OUTCOMES];
    goals_outcomes(goals, &event->metrics, outcomes);
    Error diverged;
    bool past_warm_up = event->step >= study->experiment->search.prune_after;
    if (pruner_judge(study->pruner, &slot->climb, event->step, outcomes) ||
        (past_warm_up && !result_is_finite(goals, &event->metrics, &diverged))) {
        slot->final_report = memory_copy(&event->metrics, 1, sizeof(Metrics));
        study->pool->cancel(study->pool, event->worker);
    }
}

static void lose_worker(Study *study, const PoolEvent *event) {
    Slot *slot = &study->slots[event->worker];
    warn(study, "worker %d on %s %s", event->worker + 1, event->host, event->failure);
    if (slot->state == SLOT_BUSY && ++slot->task.losses < MAX_WORKERS_LOST) {
        run_again(study, event->worker, "its worker was lost");
    } else if (slot->state == SLOT_BUSY) {
        fail_trial(study, event->worker, &(Metrics){0}, "every worker that ran it was lost", NULL);
    }
    if (slot->state != SLOT_EXPECTED) {
        store_worker_left(study->store, event->worker + 1);
    }
    study_set_slot(study, event->worker, SLOT_LOST);
    study->last_loss = study->pool->now(study->pool);
}

void study_handle_event(Study *study, const PoolEvent *event) {
    switch (event->type) {
    case POOL_JOINED:
        store_worker_joined(study->store, event->worker + 1, event->host);
        study_set_slot(study, event->worker, SLOT_FREE);
        break;
    case POOL_LOST:
        lose_worker(study, event);
        break;
    case POOL_STEP:
        take_step(study, event);
        break;
    case POOL_RESULT:
        take_result(study, event);
        break;
    }
}
