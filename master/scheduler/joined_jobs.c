// Jobs that come and go through the store's inbox. Every master serves them, with or without
// --join, and reads what jobs that have ended left there.
#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/os/inbox.h"
#include "master/scheduler/state.h"
#include "master/store/lock.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#define LISTING_SECONDS 0.25
// Between readings of the jobs' logs, so that many jobs do not flood the file server.
#define POLL_SECONDS 0.02
#define POLL_SECONDS_PER_JOB 0.001

static void note(Scheduler *scheduler, const SchedulerJob *job, const char *what) {
    if (!scheduler->plan->quiet) {
        progress_clear(&scheduler->progress);
        log_note("The job of %s (%s) %s.",
                 job_workers_name(job->first_number, job->slot_count).text, job->remote->name,
                 what);
    }
}

static bool is_known(const Scheduler *scheduler, const char *path) {
    const JobLog *own = scheduler->plan->job_log;
    if (own != NULL && text_starts_with(path_name(path) + sizeof JOB_LOG_PREFIX - 1, own->id)) {
        return true;
    }
    for (const SchedulerJob *job = scheduler->own->next; job != NULL; job = job->next) {
        if (remote_job_owns(job->remote, path)) {
            return true;
        }
    }
    return json_get(scheduler->watch.dismissed, path) != NULL;
}

static void greet(Scheduler *scheduler, RemoteJob *remote, cJSON *greeting) {
    remote_job_greet(remote, store_run_number(scheduler->study->store),
                     ++scheduler->watch.greetings, greeting);
}

static void dismiss(Scheduler *scheduler, const RemoteJob *remote) {
    json_set(scheduler->watch.dismissed, remote->log.path, cJSON_CreateTrue());
}

// The job deletes its own files when it reads this.
static bool refuse_if_different(Scheduler *scheduler, RemoteJob *remote) {
    JobWatch *watch = &scheduler->watch;
    if (watch->terms == NULL) {
        watch->terms = job_terms(scheduler->plan->experiment, scheduler->plan->data);
    }
    const char *difference = job_terms_difference(watch->terms, json_get(remote->hello, "terms"));
    if (difference == NULL) {
        return false;
    }
    study_warn(scheduler->study, "the job of %s is refused, because its %s differs", remote->name,
               difference);
    cJSON *refusal = job_record("refused");
    cJSON_AddStringToObject(refusal, "difference", difference);
    greet(scheduler, remote, refusal);
    if (remote->shows_lock && !remote->is_locked) {
        remote_job_remove(remote);
    }
    dismiss(scheduler, remote);
    return true;
}

static void find_new_jobs(Scheduler *scheduler) {
    const SchedulerPlan *plan = scheduler->plan;
    PathList logs = {0};
    inbox_list(plan->store_path, JOB_LOG_PREFIX, &logs);
    for (int i = 0; i < logs.count; i++) {
        RemoteJob *remote = is_known(scheduler, logs.paths[i])
                                ? NULL
                                : remote_job_open(plan->store_path, logs.paths[i],
                                                  plan->experiment->search.heartbeat_timeout);
        if (remote != NULL && refuse_if_different(scheduler, remote)) {
            remote_job_free(remote);
        } else if (remote != NULL) {
            scheduler_add_job(scheduler, remote, remote->worker_count);
        }
    }
    path_list_free(&logs);
    scheduler->watch.next_listing = clock_monotonic() + LISTING_SECONDS;
}

static int former_number(const Scheduler *scheduler, const SchedulerJob *job) {
    if (job->remote != NULL) {
        return job->remote->first_number;
    }
    return scheduler->plan->job_log ? scheduler->plan->job_log->first_number : 0;
}

static void welcome(Scheduler *scheduler, SchedulerJob *job) {
    scheduler_number_job(scheduler, job, former_number(scheduler, job));
    if (job->remote == NULL) {
        return;
    }
    cJSON *greeting = job_record("welcome");
    cJSON_AddNumberToObject(greeting, "first", job->first_number);
    cJSON_AddStringToObject(greeting, "host", lock_host().text);
    cJSON_AddNumberToObject(greeting, "process", getpid());
    cJSON_AddNumberToObject(greeting, "trials", scheduler->plan->experiment->search.trials);
    cJSON_AddNumberToObject(greeting, "typical", scheduler->study->durations.median);
    greet(scheduler, job->remote, greeting);
    if (job->remote->farewell == NULL && (job->remote->is_locked || !job->remote->shows_lock)) {
        note(scheduler, job, "has joined");
    }
}

// Those that had numbers come first, so that they keep them.
static void welcome_new_jobs(Scheduler *scheduler) {
    for (int pass = 0; pass < 2; pass++) {
        for (SchedulerJob *job = scheduler->own; job != NULL; job = job->next) {
            if (job->first_number == 0 && (pass == 1 || former_number(scheduler, job) > 0)) {
                welcome(scheduler, job);
            }
        }
    }
}

static bool take_job_events(Scheduler *scheduler, SchedulerJob *job) {
    bool had_events = false;
    for (JobEvent event; remote_job_next(job->remote, &event); had_events = true) {
        scheduler_handle_job_event(scheduler, job, &event);
    }
    return had_events;
}

// A suspended job keeps its trials until the search has nothing else to do.
static bool needs_trials_back(const Scheduler *scheduler) {
    return study_stop_reason(scheduler->study) != STOP_NONE &&
           scheduler->slot_counts[SLOT_FREE] > 0;
}

static void release_if_gone(Scheduler *scheduler, SchedulerJob *job) {
    RemoteJob *remote = job->remote;
    RemoteState state = remote_job_state(remote);
    if (state != REMOTE_GONE &&
        !(state == REMOTE_SUSPENDED && job->running > 0 && needs_trials_back(scheduler))) {
        return;
    }
    if (remote->farewell != NULL) {
        note(scheduler, job, "has left");
    } else {
        study_warn(scheduler->study, "the job of %s (%s) is lost: %s",
                   job_workers_name(job->first_number, job->slot_count).text, remote->name,
                   remote->failure.kind != ERROR_NONE ? remote->failure.message
                   : remote->unlocked_for > 0         ? "its process has ended"
                                                      : "it has stopped answering");
    }
    scheduler_release_job(scheduler, job, remote->farewell ? remote->farewell : "its job was lost");
    job->has_left = true;
    job->mark = store_mark(scheduler->study->store);
}

static void replay_own_past(Scheduler *scheduler, const JobLog *log) {
    SchedulerJob *own = scheduler->own;
    scheduler->is_replaying = true;
    for (const cJSON *record = log->backlog->child; record != NULL; record = record->next) {
        JobEvent event;
        job_record_to_event(record, &event);
        scheduler_handle_job_event(scheduler, own, &event);
    }
    scheduler->is_replaying = false;
    for (WorkerSlot *slot = own->slots; slot < own->slots + own->slot_count; slot++) {
        if (slot->cancel_is_due) {
            scheduler_cancel(scheduler, slot);
        }
    }
    own->mark = store_mark(scheduler->study->store);
}

void scheduler_gather_jobs(Scheduler *scheduler) {
    scheduler->watch.dismissed = cJSON_CreateObject();
    find_new_jobs(scheduler);
    welcome_new_jobs(scheduler);
    if (scheduler->plan->job_log != NULL) {
        replay_own_past(scheduler, scheduler->plan->job_log);
    }
    scheduler->watch.last_poll = clock_monotonic();
    for (SchedulerJob *job = scheduler->own->next; job != NULL; job = job->next) {
        job->awaited_until = scheduler->watch.last_poll + 2 * JOB_FILE_DELAY_SECONDS;
        take_job_events(scheduler, job);
        release_if_gone(scheduler, job);
    }
}

static void serve(Scheduler *scheduler, SchedulerJob *job, double passed, bool *had_events) {
    Store *store = scheduler->study->store;
    RemoteJob *remote = job->remote;
    if (job->has_left) {
        if (store_is_durable(store, job->mark)) {
            remote_job_remove(remote);
            dismiss(scheduler, remote);
            scheduler_free_job(scheduler, job);
        }
        return;
    }
    remote_job_poll(remote, passed);
    *had_events |= take_job_events(scheduler, job);
    double stored = remote->stored;
    if (store_is_durable(store, job->mark)) {
        stored = job->marked_event;
        job->marked_event = remote->last_taken;
        job->mark = store_mark(store);
    }
    remote_job_acknowledge(remote, stored, scheduler->study->durations.median);
    scheduler_set_accepting(scheduler, job, remote_job_accepts_trials(remote));
    release_if_gone(scheduler, job);
}

double scheduler_serving_delay(const Scheduler *scheduler) {
    double due = scheduler->watch.next_listing;
    double interval = POLL_SECONDS;
    for (const SchedulerJob *job = scheduler->own->next; job != NULL; job = job->next) {
        interval += POLL_SECONDS_PER_JOB;
        due = scheduler->watch.last_poll + interval;
    }
    return fmax(0, due - clock_monotonic());
}

bool scheduler_serve_jobs(Scheduler *scheduler) {
    if (scheduler_serving_delay(scheduler) > 0) {
        return false;
    }
    JobWatch *watch = &scheduler->watch;
    double now = clock_monotonic();
    // Time that we spent suspended or busy says nothing about the jobs.
    double passed = fmin(now - watch->last_poll, JOB_HEARTBEAT_SECONDS);
    watch->last_poll = now;
    if (now >= watch->next_listing) {
        find_new_jobs(scheduler);
        welcome_new_jobs(scheduler);
    }
    bool had_events = false;
    for (SchedulerJob *job = scheduler->own->next, *next; job != NULL; job = next) {
        next = job->next;
        serve(scheduler, job, passed, &had_events);
    }
    if (scheduler->plan->job_log &&
        store_is_durable(scheduler->study->store, scheduler->own->mark)) {
        job_log_remove(scheduler->plan->job_log);
    }
    return had_events;
}

bool scheduler_awaits_jobs(const Scheduler *scheduler) {
    const Study *study = scheduler->study;
    for (const SchedulerJob *job = scheduler->own->next; job != NULL; job = job->next) {
        if (!job->has_left && !job->remote->has_answered &&
            study->history.pending_count > study->running &&
            clock_monotonic() < job->awaited_until) {
            return true;
        }
    }
    return false;
}

int scheduler_part_from_jobs(Scheduler *scheduler, bool all_is_stored, bool search_is_over) {
    if (scheduler->plan->job_log != NULL && all_is_stored) {
        job_log_remove(scheduler->plan->job_log);
    }
    int remaining = 0;
    while (scheduler->own->next != NULL) {
        SchedulerJob *job = scheduler->own->next;
        if (all_is_stored && (job->has_left || search_is_over)) {
            remote_job_remove(job->remote);
        } else if (all_is_stored) {
            remote_job_acknowledge(job->remote, job->remote->last_taken, 0);
        }
        remaining += !job->has_left && !search_is_over && job->remote->unlocked_for == 0;
        scheduler_free_job(scheduler, job);
    }
    scheduler_free_job(scheduler, scheduler->own);
    cJSON_Delete(scheduler->watch.terms);
    cJSON_Delete(scheduler->watch.dismissed);
    return remaining;
}
