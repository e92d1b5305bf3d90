// What the scheduler makes of its workers' news.
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/experiment/trial_folder.h"
#include "common/os/signals.h"
#include "master/scheduler/state.h"
#include "master/study/learning.h"

#include <stdlib.h>

enum { FAILURES_BEFORE_BACK_OFF = 5 };

// A worker whose host lacks the data or a GPU fails each trial at once, and would spend the whole
// budget while the others train.
static void back_off_if_failing(Scheduler *scheduler, WorkerSlot *slot) {
    double typical_seconds = scheduler->study->durations.median;
    int turns = slot->failures_in_a_row - FAILURES_BEFORE_BACK_OFF + 1;
    if (turns < 1 || typical_seconds == 0 || scheduler->slot_counts[SLOT_BUSY] == 0) {
        return;
    }
    if (!scheduler->warned_of_back_off) {
        study_warn(
            scheduler->study,
            "worker %d has failed %d times in a row, and gets fewer trials until one succeeds",
            slot_number(slot), slot->failures_in_a_row);
        scheduler->warned_of_back_off = true;
    }
    slot->backs_off_until = scheduler->pool->now(scheduler->pool) + turns * typical_seconds;
    scheduler_set_slot(scheduler, slot, SLOT_BACKING_OFF);
}

// A worker backs off only for others to take the trials.
void scheduler_end_back_offs(Scheduler *scheduler) {
    const int *counts = scheduler->slot_counts;
    bool others_work = counts[SLOT_BUSY] + counts[SLOT_FREE] > 0;
    double now = scheduler->pool->now(scheduler->pool);
    for (WorkerSlot *slot = NULL;
         counts[SLOT_BACKING_OFF] > 0 && (slot = scheduler_next_slot(scheduler, slot));) {
        if (slot->state == SLOT_BACKING_OFF && (!others_work || now >= slot->backs_off_until)) {
            scheduler_set_slot(scheduler, slot, SLOT_FREE);
        }
    }
}

static cJSON *result_attributes(const Scheduler *scheduler, int trial, const PoolEvent *event) {
    cJSON *attributes = json_restore(event->attributes ? event->attributes : "{}");
    if (attributes != NULL && event->has_folder) {
        char *folder = trial_folder_path(scheduler->plan->store_path, trial);
        json_set(attributes, "dir", cJSON_CreateString(folder));
        free(folder);
    }
    return attributes;
}

// An attempt that the study itself has stopped ends as it decided, however it came to its end.
static void end_unfinished(Scheduler *scheduler, WorkerSlot *slot, const AttemptResult *result,
                           const char *reason) {
    if (slot->attempt.final_report != NULL && !slot->attempt.is_pausing) {
        study_tell(scheduler->study, &slot->attempt, result);
    } else {
        study_tell_interrupted(scheduler->study, &slot->attempt, result, reason);
    }
}

static void end_without_result(Scheduler *scheduler, WorkerSlot *slot, const char *reason) {
    end_unfinished(scheduler, slot, &(AttemptResult){.metrics = &(Metrics){0}}, reason);
}

static void take_result(Scheduler *scheduler, WorkerSlot *slot, const PoolEvent *event) {
    if (event->warning != NULL) {
        study_warn(scheduler->study, "trial %d: %s", slot->attempt.trial, event->warning);
    }
    cJSON *attributes = result_attributes(scheduler, slot->attempt.trial, event);
    cJSON *notes = event->notes ? json_restore(event->notes) : NULL;
    AttemptResult result = {
        .metrics = &event->metrics,
        .failure = event->interrupted ? NULL : event->failure,
        .log = event->log,
        .attributes = attributes,
        .suggestions = json_get(notes, "suggested"),
        .pruned_itself = !event->failure && cJSON_IsTrue(json_get(notes, "pruned")),
    };
    if (event->interrupted || slot->was_cancelled) {
        end_unfinished(scheduler, slot, &result,
                       event->interrupted ? event->failure : "an earlier master stopped it");
        scheduler_set_slot(scheduler, slot, SLOT_FREE);
    } else {
        TrialState state = study_tell(scheduler->study, &slot->attempt, &result);
        scheduler_set_slot(scheduler, slot, SLOT_FREE);
        bool succeeded = state == TRIAL_COMPLETE || state == TRIAL_PRUNED ||
                         (state == TRIAL_INTERRUPTED && slot->attempt.is_pausing);
        slot->failures_in_a_row = succeeded ? 0 : slot->failures_in_a_row + 1;
        back_off_if_failing(scheduler, slot);
    }
    cJSON_Delete(attributes);
    cJSON_Delete(notes);
}

static void take_notes(Scheduler *scheduler, WorkerSlot *slot, const PoolEvent *event) {
    cJSON *notes = event->notes ? json_restore(event->notes) : NULL;
    learning_note(scheduler->study, &slot->attempt, json_get(notes, "suggested"));
    cJSON_Delete(notes);
}

// Of a trial that an order has stopped.
static void keep_output(Scheduler *scheduler, WorkerSlot *slot, const PoolEvent *event) {
    // Otherwise its steps have told the parameters that its result came from.
    if (!slot->attempt.queued.earlier.has_steps) {
        take_notes(scheduler, slot, event);
    }
    cJSON *attributes = result_attributes(scheduler, slot->attempt.trial, event);
    store_trial_attributes(scheduler->study->store, slot->attempt.trial, attributes);
    store_trial_log(scheduler->study->store, slot->attempt.trial, event->log);
    cJSON_Delete(attributes);
}

static void take_step(Scheduler *scheduler, WorkerSlot *slot, const PoolEvent *event) {
    if (study_report_step(scheduler->study, &slot->attempt, event->step, &event->metrics)) {
        scheduler_cancel(scheduler, slot);
    }
    take_notes(scheduler, slot, event);
}

static void mark_lost(Scheduler *scheduler, WorkerSlot *slot) {
    if (slot->state != SLOT_EXPECTED && slot->state != SLOT_LOST) {
        store_worker_left(scheduler->study->store, slot_number(slot));
    }
    scheduler_set_slot(scheduler, slot, SLOT_LOST);
}

static void lose_worker(Scheduler *scheduler, WorkerSlot *slot, const PoolEvent *event) {
    // A job that is told to stop loses them all.
    if (!event->interrupted || (slot->job->accepts_trials && signals_request() != REQUEST_STOP)) {
        study_warn(scheduler->study, "worker %d on %s %s", slot_number(slot), event->host,
                   event->failure);
    }
    if (slot->state == SLOT_BUSY && event->interrupted) {
        end_without_result(scheduler, slot, stop_reason_names[STOP_SIGNAL]);
    } else if (slot->state == SLOT_BUSY) {
        study_tell_lost(scheduler->study, &slot->attempt);
    }
    mark_lost(scheduler, slot);
}

void scheduler_handle_event(Scheduler *scheduler, SchedulerJob *job, const PoolEvent *event) {
    WorkerSlot *slot = &job->slots[event->worker];
    switch (event->type) {
    case POOL_JOINED:
        free(slot->host);
        slot->host = text_copy(event->host);
        store_worker_joined(scheduler->study->store, slot_number(slot), event->host);
        scheduler_set_slot(scheduler, slot, SLOT_FREE);
        break;
    case POOL_LOST:
        lose_worker(scheduler, slot, event);
        break;
    case POOL_STEP:
        if (slot->state == SLOT_BUSY) {
            take_step(scheduler, slot, event);
        }
        break;
    case POOL_RESULT:
        if (slot->state == SLOT_STOPPING) {
            keep_output(scheduler, slot, event);
        }
        if (slot->state == SLOT_BUSY) {
            take_result(scheduler, slot, event);
        } else {
            scheduler_set_slot(scheduler, slot, SLOT_FREE);
        }
        break;
    }
}

// An attempt that an earlier master started goes on, unless the trial has got further elsewhere.
static void take_start(Scheduler *scheduler, WorkerSlot *slot, const JobEvent *start) {
    if ((slot->state == SLOT_BUSY || slot->state == SLOT_STOPPING) &&
        slot->attempt.trial == start->trial) {
        return;
    }
    if (slot->state == SLOT_BUSY) {
        end_without_result(scheduler, slot, "its worker was still busy");
    }
    if (study_adopt(scheduler->study, slot_number(slot), start->trial, start->parameters,
                    &start->earlier, &slot->attempt)) {
        scheduler_set_slot(scheduler, slot, SLOT_BUSY);
        return;
    }
    slot->attempt = (TrialAttempt){.trial = start->trial};
    scheduler_set_slot(scheduler, slot, SLOT_SUPERSEDED);
    scheduler_cancel(scheduler, slot);
}

void scheduler_handle_job_event(Scheduler *scheduler, SchedulerJob *job, const JobEvent *event) {
    WorkerSlot *slot = &job->slots[event->event.worker];
    if (event->kind == JOB_POOL_EVENT) {
        scheduler_handle_event(scheduler, job, &event->event);
    } else if (event->kind == JOB_STARTED) {
        take_start(scheduler, slot, event);
    } else {
        slot->was_cancelled = true;
    }
}

void scheduler_release_job(Scheduler *scheduler, SchedulerJob *job, const char *reason) {
    for (WorkerSlot *slot = job->slots; slot < job->slots + job->slot_count; slot++) {
        if (slot->state == SLOT_BUSY) {
            end_without_result(scheduler, slot, reason);
        }
        mark_lost(scheduler, slot);
    }
}
