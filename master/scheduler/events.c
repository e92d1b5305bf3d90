// What the scheduler makes of its workers' news.
#include "common/base/json.h"
#include "common/experiment/trial_folder.h"
#include "master/scheduler/state.h"

#include <stdlib.h>

enum { FAILURES_BEFORE_BACK_OFF = 5 };

void scheduler_set_slot(Scheduler *scheduler, int worker, SlotState state) {
    scheduler->slot_counts[scheduler->slots[worker].state]--;
    scheduler->slot_counts[state]++;
    scheduler->slots[worker].state = state;
}

// A worker whose host lacks the data or a GPU fails each trial at once, and would spend the whole
// budget while the others train.
static void back_off_if_failing(Scheduler *scheduler, int worker) {
    WorkerSlot *slot = &scheduler->slots[worker];
    double typical_seconds = scheduler->study->durations.median;
    int turns = slot->failures_in_a_row - FAILURES_BEFORE_BACK_OFF + 1;
    if (turns < 1 || typical_seconds == 0 || scheduler->slot_counts[SLOT_BUSY] == 0) {
        return;
    }
    if (!scheduler->warned_of_back_off) {
        study_warn(
            scheduler->study,
            "worker %d has failed %d times in a row, and gets fewer trials until one succeeds",
            worker + 1, slot->failures_in_a_row);
        scheduler->warned_of_back_off = true;
    }
    slot->backs_off_until = scheduler->pool->now(scheduler->pool) + turns * typical_seconds;
    scheduler_set_slot(scheduler, worker, SLOT_BACKING_OFF);
}

// A worker backs off only for others to take the trials.
void scheduler_end_back_offs(Scheduler *scheduler) {
    const int *counts = scheduler->slot_counts;
    bool others_work = counts[SLOT_BUSY] + counts[SLOT_FREE] > 0;
    double now = scheduler->pool->now(scheduler->pool);
    for (int worker = 0; worker < scheduler->pool->worker_count && counts[SLOT_BACKING_OFF] > 0;
         worker++) {
        const WorkerSlot *slot = &scheduler->slots[worker];
        if (slot->state == SLOT_BACKING_OFF && (!others_work || now >= slot->backs_off_until)) {
            scheduler_set_slot(scheduler, worker, SLOT_FREE);
        }
    }
}

static cJSON *result_attributes(const Scheduler *scheduler, const PoolEvent *event) {
    cJSON *attributes = cJSON_Parse(event->attributes ? event->attributes : "{}");
    if (attributes != NULL && event->has_folder) {
        char *folder = trial_folder_path(scheduler->plan->store_path,
                                         scheduler->slots[event->worker].attempt.trial);
        json_set(attributes, "dir", cJSON_CreateString(folder));
        free(folder);
    }
    return attributes;
}

static void take_result(Scheduler *scheduler, const PoolEvent *event) {
    WorkerSlot *slot = &scheduler->slots[event->worker];
    if (event->warning != NULL) {
        study_warn(scheduler->study, "trial %d: %s", slot->attempt.trial, event->warning);
    }
    cJSON *attributes = result_attributes(scheduler, event);
    cJSON *notes = event->notes ? json_restore(event->notes) : NULL;
    AttemptResult result = {.metrics = &event->metrics,
                            .suggestions = json_get(notes, "suggested"),
                            .pruned_itself =
                                !event->failure && cJSON_IsTrue(json_get(notes, "pruned")),
                            .failure = event->failure,
                            .log = event->log,
                            .attributes = attributes};
    TrialState state = study_tell(scheduler->study, &slot->attempt, &result);
    cJSON_Delete(attributes);
    cJSON_Delete(notes);
    scheduler_set_slot(scheduler, event->worker, SLOT_FREE);
    bool succeeded = state == TRIAL_COMPLETE || state == TRIAL_PRUNED;
    slot->failures_in_a_row = succeeded ? 0 : slot->failures_in_a_row + 1;
    back_off_if_failing(scheduler, event->worker);
}

static void take_step(Scheduler *scheduler, const PoolEvent *event) {
    TrialAttempt *attempt = &scheduler->slots[event->worker].attempt;
    if (study_report_step(scheduler->study, attempt, event->step, &event->metrics)) {
        scheduler->pool->cancel(scheduler->pool, event->worker);
    }
}

static void lose_worker(Scheduler *scheduler, const PoolEvent *event) {
    Study *study = scheduler->study;
    WorkerSlot *slot = &scheduler->slots[event->worker];
    study_warn(study, "worker %d on %s %s", event->worker + 1, event->host, event->failure);
    if (slot->state == SLOT_BUSY) {
        study_tell_lost(study, &slot->attempt);
    }
    if (slot->state != SLOT_EXPECTED) {
        store_worker_left(study->store, event->worker + 1);
    }
    scheduler_set_slot(scheduler, event->worker, SLOT_LOST);
    scheduler->last_loss = scheduler->pool->now(scheduler->pool);
}

void scheduler_handle_event(Scheduler *scheduler, const PoolEvent *event) {
    switch (event->type) {
    case POOL_JOINED:
        store_worker_joined(scheduler->study->store, event->worker + 1, event->host);
        scheduler_set_slot(scheduler, event->worker, SLOT_FREE);
        break;
    case POOL_LOST:
        lose_worker(scheduler, event);
        break;
    case POOL_STEP:
        take_step(scheduler, event);
        break;
    case POOL_RESULT:
        take_result(scheduler, event);
        break;
    }
}
