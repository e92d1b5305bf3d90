// The workers of all jobs: their numbers, their states, and what they are told.
#include "common/base/text.h"
#include "common/experiment/trial_folder.h"
#include "master/scheduler/state.h"

#include <stdlib.h>

// A trial that has lost this many workers gets a host to itself. If the whole host goes down again,
// that is then not held against trials that merely ran beside it.
enum { LOSSES_BEFORE_RUNNING_ALONE = 2 };

SchedulerJob *scheduler_add_job(Scheduler *scheduler, RemoteJob *remote, int worker_count) {
    SchedulerJob *job = memory_new(1, sizeof *job);
    job->remote = remote;
    job->slots = memory_new(worker_count, sizeof *job->slots);
    job->slot_count = worker_count;
    for (int worker = 0; worker < worker_count; worker++) {
        job->slots[worker] = (WorkerSlot){.job = job, .worker = worker, .host = text_copy("")};
    }
    scheduler->slot_counts[SLOT_EXPECTED] += worker_count;
    SchedulerJob **end = &scheduler->own;
    while (*end != NULL) {
        end = &(*end)->next;
    }
    *end = job;
    return job;
}

void scheduler_free_job(Scheduler *scheduler, SchedulerJob *job) {
    SchedulerJob **link = &scheduler->own;
    while (*link != job) {
        link = &(*link)->next;
    }
    *link = job->next;
    for (int worker = 0; worker < job->slot_count; worker++) {
        scheduler->slot_counts[job->slots[worker].state]--;
        free(job->slots[worker].host);
    }
    if (job->remote != NULL) {
        remote_job_free(job->remote);
    }
    scheduler->last_started = NULL;
    free(job->slots);
    free(job);
}

static const SchedulerJob *job_in_the_way(const Scheduler *scheduler, int first, int count) {
    for (const SchedulerJob *job = scheduler->own; job != NULL; job = job->next) {
        if (!job->has_left && job->first_number > 0 && job->first_number < first + count &&
            first < job->first_number + job->slot_count) {
            return job;
        }
    }
    return NULL;
}

void scheduler_number_job(Scheduler *scheduler, SchedulerJob *job, int wanted) {
    bool is_free = wanted > 0 && job_in_the_way(scheduler, wanted, job->slot_count) == NULL;
    int first = is_free ? wanted : 1;
    for (const SchedulerJob *other; (other = job_in_the_way(scheduler, first, job->slot_count));) {
        first = other->first_number + other->slot_count;
    }
    job->first_number = first;
}

WorkerSlot *scheduler_next_slot(const Scheduler *scheduler, const WorkerSlot *slot) {
    if (slot != NULL && slot->worker + 1 < slot->job->slot_count) {
        return &slot->job->slots[slot->worker + 1];
    }
    const SchedulerJob *job = slot ? slot->job->next : scheduler->own;
    return job ? job->slots : NULL;
}

WorkerSlot *scheduler_find_trial(const Scheduler *scheduler, int trial) {
    WorkerSlot *slot = scheduler_next_slot(scheduler, NULL);
    while (slot != NULL && (slot->state != SLOT_BUSY || slot->attempt.trial != trial)) {
        slot = scheduler_next_slot(scheduler, slot);
    }
    return slot;
}

int slot_number(const WorkerSlot *slot) {
    return slot->job->first_number + slot->worker;
}

static bool may_take_trial(const Scheduler *scheduler, const WorkerSlot *slot) {
    for (const WorkerSlot *other = NULL;
         scheduler->running_alone > 0 && (other = scheduler_next_slot(scheduler, other));) {
        if (other->runs_alone && text_equal(other->host, slot->host)) {
            return false;
        }
    }
    return slot->job->accepts_trials;
}

static bool is_at_work(SlotState state) {
    return state == SLOT_BUSY || state == SLOT_STOPPING;
}

static void change_state(Scheduler *scheduler, WorkerSlot *slot, SlotState state) {
    if (state == SLOT_FREE && !may_take_trial(scheduler, slot)) {
        state = SLOT_HELD;
    }
    scheduler->slot_counts[slot->state]--;
    scheduler->slot_counts[state]++;
    slot->job->running += is_at_work(state) - is_at_work(slot->state);
    slot->state = state;
}

static void review_idle_slots(Scheduler *scheduler, SchedulerJob *job) {
    for (WorkerSlot *slot = job->slots; slot < job->slots + job->slot_count; slot++) {
        if (slot->state == SLOT_FREE || slot->state == SLOT_HELD) {
            change_state(scheduler, slot, SLOT_FREE);
        }
    }
}

void scheduler_set_slot(Scheduler *scheduler, WorkerSlot *slot, SlotState state) {
    change_state(scheduler, slot, state);
    slot->was_cancelled = slot->cancel_is_due = false;
    bool alone = state == SLOT_BUSY && slot->attempt.queued.losses >= LOSSES_BEFORE_RUNNING_ALONE;
    if (alone != slot->runs_alone) {
        slot->runs_alone = alone;
        scheduler->running_alone += alone ? 1 : -1;
        for (SchedulerJob *job = scheduler->own; job != NULL; job = job->next) {
            review_idle_slots(scheduler, job);
        }
    }
}

void scheduler_set_accepting(Scheduler *scheduler, SchedulerJob *job, bool accepts_trials) {
    if (job->accepts_trials != accepts_trials) {
        job->accepts_trials = accepts_trials;
        review_idle_slots(scheduler, job);
    }
}

void scheduler_submit(Scheduler *scheduler, WorkerSlot *slot) {
    const TrialAttempt *attempt = &slot->attempt;
    cJSON *parameters = study_parameters(scheduler->study, attempt);
    char *folder = trial_folder_path(scheduler->plan->store_path, attempt->trial);
    TrialRequest request = {
        .trial = attempt->trial,
        .parameters = parameters,
        .folder = folder,
        .earlier = attempt->queued.earlier,
    };
    if (slot->job->remote != NULL) {
        remote_job_submit(slot->job->remote, slot->worker, &request);
    } else {
        scheduler->pool->submit(scheduler->pool, slot->worker, &request);
    }
    free(folder);
    cJSON_Delete(parameters);
}

// A joined job may be further on than we have read, so a command names its trial.
static cJSON *command_for(const char *kind, const WorkerSlot *slot) {
    cJSON *command = job_record_about(kind, slot->worker);
    cJSON_AddNumberToObject(command, "trial", slot->attempt.trial);
    return command;
}

void scheduler_cancel(Scheduler *scheduler, WorkerSlot *slot) {
    const Experiment *experiment = scheduler->plan->experiment;
    if (slot->attempt.is_pausing && experiment_resumes(experiment)) {
        scheduler_interrupt(scheduler, slot, experiment->search.grace);
    } else if (slot->job->remote != NULL) {
        remote_job_send(slot->job->remote, command_for("cancel", slot));
    } else if (scheduler->is_replaying) {
        slot->cancel_is_due = true;
    } else {
        scheduler->pool->cancel(scheduler->pool, slot->worker);
    }
}

void scheduler_interrupt(Scheduler *scheduler, WorkerSlot *slot, double grace) {
    if (slot->job->remote != NULL) {
        cJSON *command = command_for("interrupt", slot);
        cJSON_AddNumberToObject(command, "grace", grace);
        remote_job_send(slot->job->remote, command);
    } else if (scheduler->is_replaying) {
        slot->cancel_is_due = true;
    } else {
        scheduler->pool->interrupt(scheduler->pool, slot->worker, grace);
    }
}
