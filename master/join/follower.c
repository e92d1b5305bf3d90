#include "master/join/follower.h"

#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/os/signals.h"
#include "master/join/backlog.h"

#include <math.h>
#include <stdlib.h>

// Between readings of the commands, while a worker has just become free and otherwise.
#define EAGER_POLL_SECONDS 0.01
#define POLL_SECONDS 0.1
#define EAGER_FOR_SECONDS 1.0
// Between looks at the master's lock.
#define WATCH_SECONDS 0.25
// How long a job that is ending waits to see its results stored. If they are not, they stay in its
// log for the next master.
#define PARTING_SECONDS 30.0
#define SILENCE_BEFORE_WARNING 60.0

typedef struct {
    bool is_present, is_lost;
    int trial; // that it runs, or 0
    double last_event;
} FollowerWorker;

struct Follower {
    Pool *pool;
    JobLimits *limits;
    JobLog *log;
    Takeover *takeover;
    FollowerWorker *workers;
    int running, started;
    double typical_seconds;
    bool accepts_trials, drains;
    double last_freed, last_state, last_command, next_watch, parting_since;
    bool announced_wait, warned_of_silence, warned_of_budget;
};

Follower *follower_create(Pool *pool, JobLimits *limits, JobLog *log, Takeover *takeover) {
    Follower *follower = memory_new(1, sizeof *follower);
    *follower = (Follower){
        .pool = pool,
        .limits = limits,
        .log = log,
        .takeover = takeover,
        .workers = memory_new(pool->worker_count, sizeof(FollowerWorker)),
        .last_command = clock_monotonic() - 2 * JOB_HEARTBEAT_SECONDS,
        .parting_since = INFINITY,
    };
    return follower;
}

void follower_free(Follower *follower) {
    free(follower->workers);
    free(follower);
}

bool follower_drains(const Follower *follower) {
    return follower->drains;
}

int follower_started(const Follower *follower) {
    return follower->started;
}

static StopReason reason_to_hold(const Follower *follower) {
    StopReason reason =
        job_reason_to_hold(follower->limits, follower->pool, follower->typical_seconds);
    return reason == STOP_NONE && follower->drains ? STOP_DRAINED : reason;
}

static void log_state(Follower *follower) {
    follower->accepts_trials = reason_to_hold(follower) == STOP_NONE;
    job_log_add_state(follower->log, follower->accepts_trials);
    follower->last_state = clock_monotonic();
}

static void log_state_if_changed(Follower *follower) {
    if (follower->accepts_trials != (reason_to_hold(follower) == STOP_NONE)) {
        log_state(follower);
    }
}

static void log_event(Follower *follower, int worker, cJSON *record) {
    job_log_add_event(follower->log, record);
    follower->workers[worker].last_event = follower->log->last_event;
}

static void take_event(Follower *follower, PoolEvent *event) {
    FollowerWorker *worker = &follower->workers[event->worker];
    job_explain_result(follower->limits, event);
    job_note_presence(follower->limits, follower->pool, event, worker->is_lost);
    if (event->type == POOL_JOINED || event->type == POOL_LOST) {
        worker->is_present = event->type == POOL_JOINED;
        worker->is_lost = !worker->is_present;
    }
    if (event->type != POOL_STEP) {
        follower->running -= worker->trial != 0;
        worker->trial = 0;
        follower->last_freed = clock_monotonic();
        // Before the master learns that the worker is free.
        log_state_if_changed(follower);
    }
    log_event(follower, event->worker, job_record_from_event(event));
}

static void take_events(Follower *follower) {
    double now = clock_monotonic();
    bool is_eager = now < follower->last_freed + EAGER_FOR_SECONDS;
    double timeout = is_eager ? EAGER_POLL_SECONDS : POLL_SECONDS;
    PoolEvent event;
    while (clock_monotonic() < now + POLL_SECONDS &&
           follower->pool->wait(follower->pool, timeout, &event)) {
        take_event(follower, &event);
        timeout = 0;
    }
}

static void start_trial(Follower *follower, int worker, const cJSON *submit) {
    // The master had not yet read the worker's latest event, which tells it what became of this.
    FollowerWorker *known = &follower->workers[worker];
    if (known->last_event > job_record_number(submit, "after")) {
        return;
    }
    cJSON *start = cJSON_Duplicate(submit, true);
    json_set(start, "kind", cJSON_CreateString("started"));
    log_event(follower, worker, start);
    StopReason refusal = reason_to_hold(follower);
    if (refusal != STOP_NONE) {
        log_state_if_changed(follower);
        PoolEvent declined = {.type = POOL_RESULT,
                              .worker = worker,
                              .failure = stop_reason_names[refusal],
                              .interrupted = true};
        log_event(follower, worker, job_record_from_event(&declined));
        return;
    }
    known->trial = (int)job_record_number(submit, "trial");
    follower->running++;
    follower->started++;
    job_record_submit(submit, follower->pool);
}

static void take_worker_command(Follower *follower, const cJSON *command) {
    Pool *pool = follower->pool;
    int worker = (int)job_record_number(command, "worker");
    if (job_record_is(command, "submit")) {
        start_trial(follower, worker, command);
    } else if (follower->workers[worker].trial != (int)job_record_number(command, "trial")) {
        return;
    } else if (job_record_is(command, "cancel")) {
        // So that no later master takes what it had reached for its result.
        log_event(follower, worker, job_record_about("cancelled", worker));
        pool->cancel(pool, worker);
    } else {
        pool->interrupt(pool, worker, job_record_number(command, "grace"));
    }
}

static void take_welcome(Follower *follower, const cJSON *welcome) {
    const JobLog *log = follower->log;
    log_note("Joined %s with %s. Its master is process %.0f on %s.", log->store_path,
             job_workers_name(log->first_number, log->worker_count).text,
             job_record_number(welcome, "process"), job_record_text(welcome, "host"));
    int budget = follower->limits->experiment->search.trials;
    if (job_record_number(welcome, "trials") != budget && !follower->warned_of_budget) {
        log_warning(
            "the master's search.trials is %.0f. This job's, %d, holds only if it takes over",
            job_record_number(welcome, "trials"), budget);
        follower->warned_of_budget = true;
    }
    log_state(follower);
}

static bool take_commands(Follower *follower, Error *error) {
    bool ok = true;
    for (cJSON *command; ok && (command = job_log_next_command(follower->log)) != NULL;) {
        follower->last_command = clock_monotonic();
        follower->warned_of_silence = false;
        if (job_record_number(command, "typical") > 0) {
            follower->typical_seconds = job_record_number(command, "typical");
        }
        if (job_record_is(command, "welcome")) {
            take_welcome(follower, command);
        } else if (job_record_is(command, "refused")) {
            ok = error_usage(error,
                             "this job cannot join the search that holds %s, because its %s "
                             "differs from the master's. Give every job the same experiment, data "
                             "and program file",
                             follower->log->store_path, job_record_text(command, "difference"));
            job_log_remove(follower->log);
        } else if (json_get(command, "worker") != NULL) {
            take_worker_command(follower, command);
        }
        cJSON_Delete(command);
    }
    return ok;
}

static void keep_in_touch(Follower *follower, bool is_vacant) {
    double now = clock_monotonic();
    double silence = now - follower->last_command;
    job_log_maintain(follower->log);
    if (!follower->announced_wait && !is_vacant && follower->log->first_number == 0) {
        log_note("Another job is the master of %s, so this one joins it.",
                 follower->log->store_path);
    }
    follower->announced_wait = true;
    if (silence > SILENCE_BEFORE_WARNING && !follower->warned_of_silence) {
        log_warning("the master of %s has not answered for %s. It may be suspended, or a version "
                    "of wfhps without --join; this job takes over when it ends",
                    follower->log->store_path, clock_format_duration(silence).text);
        follower->warned_of_silence = true;
    }
    if (now >= follower->last_state + JOB_HEARTBEAT_SECONDS) {
        log_state(follower);
    }
}

// Whether the job may end now, for a reason of its own.
static bool may_leave(Follower *follower) {
    double now = clock_monotonic();
    if (reason_to_hold(follower) == STOP_NONE ||
        (follower->running > 0 && !job_is_overdue(follower->limits, now))) {
        follower->parting_since = INFINITY;
        return false;
    }
    follower->parting_since = fmin(follower->parting_since, now);
    return !backlog_has_result(follower->log->backlog) || signals_request() == REQUEST_STOP ||
           now > fmin(follower->parting_since + PARTING_SECONDS, follower->limits->allocation_end);
}

// The reason for which the last master ended the search as a whole, or STOP_NONE.
static StopReason learn_from_last_run(Follower *follower) {
    const StoredRun *run = &follower->takeover->run;
    if (!takeover_witnessed_run(follower->takeover)) {
        return STOP_NONE;
    }
    StopReason reason = stop_reason_from_name(run->reason);
    follower->drains |= run->drain_ordered;
    bool is_drained = run->drain_ordered && reason == STOP_DRAINED;
    return is_drained || stop_reason_ends_search(reason) ? reason : STOP_NONE;
}

static void say_goodbye(Follower *follower, StopReason reason) {
    cJSON *bye = job_record("bye");
    cJSON_AddStringToObject(bye, "reason", stop_reason_names[reason]);
    job_log_add(follower->log, bye);
}

bool follower_run(Follower *follower, StopReason *reason, Error *error) {
    JobLog *log = follower->log;
    for (bool is_leaving = false; log->failure.kind == ERROR_NONE;) {
        if (clock_monotonic() >= follower->next_watch || is_leaving) {
            follower->next_watch = clock_monotonic() + WATCH_SECONDS;
            bool is_vacant = takeover_is_vacant(follower->takeover);
            *reason = is_vacant ? learn_from_last_run(follower) : STOP_NONE;
            if (*reason != STOP_NONE) {
                job_log_remove(log);
                return true;
            }
            // Even a job that is leaving takes over, to store what it and the others have left.
            bool has_won = false;
            if (is_vacant && !takeover_claim(follower->takeover, &has_won, error)) {
                return false;
            }
            if (has_won) {
                return true;
            }
            if (is_leaving) {
                *reason = reason_to_hold(follower);
                say_goodbye(follower, *reason);
                return true;
            }
            keep_in_touch(follower, is_vacant);
        }
        take_events(follower);
        job_limits_enforce(follower->limits, follower->pool, follower->running,
                           follower->typical_seconds);
        log_state_if_changed(follower);
        if (!take_commands(follower, error)) {
            return false;
        }
        is_leaving = may_leave(follower);
    }
    *error = log->failure;
    return false;
}
