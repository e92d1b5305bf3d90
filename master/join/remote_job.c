#include "master/join/remote_job.h"

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/os/inbox.h"
#include "master/join/backlog.h"
#include "master/join/job_log.h"
#include "master/store/lock.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_JOB_WORKERS = 1 << 20 };

const char *remote_job_id(const RemoteJob *job) {
    return job_record_text(job->hello, "job");
}

// The length of the path up to the number of its part.
static size_t stem_length(const char *log_path) {
    return (size_t)(strrchr(log_path, '.') - log_path);
}

bool remote_job_owns(const RemoteJob *job, const char *log_path) {
    return strncmp(log_path, job->log.path, stem_length(job->log.path) + 1) == 0;
}

static char *part_path(const RemoteJob *job, int part) {
    return text_format("%.*s.%08d", (int)stem_length(job->log.path), job->log.path, part);
}

static void remove_part(const RemoteJob *job, int part) {
    char *path = part_path(job, part);
    unlink(path);
    free(path);
}

static void move_to_next_part(RemoteJob *job) {
    char *path = part_path(job, ++job->part);
    record_reader_free(&job->log);
    job->log = record_reader_make(path);
    free(path);
}

// Returns the number of the job's events that it knows to be stored.
static double take_state(RemoteJob *job, const cJSON *state) {
    if (job->commands_path == NULL) {
        job->first_number = (int)job_record_number(state, "first");
    } else if (text_equal(job_record_text(state, "follows"),
                          strrchr(job->commands_path, '-') + 1)) {
        job->has_answered = true;
    }
    job->accepts_trials = cJSON_IsTrue(json_get(state, "accepts"));
    return job_record_number(state, "stored");
}

static void read_log(RemoteJob *job) {
    double stored = 0;
    for (cJSON *record; (record = record_reader_next(&job->log)) != NULL;) {
        job->silence = 0;
        double worker = job_record_number(record, "worker");
        if (job_record_number(record, "n") > job->last_read && worker >= 0 &&
            worker < job->worker_count) {
            job->last_read = job_record_number(record, "n");
            cJSON_AddItemToArray(job->backlog, record);
            continue;
        }
        if (job_record_is(record, "state")) {
            stored = take_state(job, record);
        } else if (job_record_is(record, "moved")) {
            move_to_next_part(job);
        } else if (job_record_is(record, "hello")) {
            remove_part(job, job->part - 1);
        } else if (job_record_is(record, "bye") && job->farewell == NULL) {
            job->farewell = text_copy(job_record_text(record, "reason"));
        }
        cJSON_Delete(record);
    }
    if (stored > job->last_taken) {
        backlog_trim(job->backlog, job->worker_count, stored);
    }
}

static bool is_hello(const cJSON *record, const char *log_path) {
    double workers = job_record_number(record, "workers");
    char *name = text_format(JOB_LOG_PREFIX "%s.%08.0f", job_record_text(record, "job"),
                             job_record_number(record, "part"));
    bool matches = text_equal(name, path_name(log_path));
    free(name);
    return matches && job_record_is(record, "hello") && workers >= 1 && workers <= MAX_JOB_WORKERS;
}

RemoteJob *remote_job_open(const char *store_path, const char *log_path, double timeout) {
    RecordReader log = record_reader_make(log_path);
    cJSON *hello = record_reader_next(&log);
    if (!is_hello(hello, log_path)) {
        cJSON_Delete(hello);
        record_reader_free(&log);
        return NULL;
    }
    RemoteJob *job = memory_new(1, sizeof *job);
    const char *host = job_record_text(hello, "host");
    *job = (RemoteJob){
        .store_path = store_path,
        .hello = hello,
        .name = text_format("process %.0f on %s", job_record_number(hello, "process"), host),
        .worker_count = (int)job_record_number(hello, "workers"),
        .first_number = (int)job_record_number(hello, "first"),
        .log = log,
        .part = (int)job_record_number(hello, "part"),
        .backlog = cJSON_CreateArray(),
        .commands = -1,
        .is_locked = job_log_is_locked(log_path),
        .timeout = timeout + JOB_FILE_DELAY_SECONDS,
    };
    // Some file systems keep locks within each host.
    job->shows_lock = job->is_locked || text_equal(host, lock_host().text);
    read_log(job);
    return job;
}

void remote_job_free(RemoteJob *job) {
    if (job->commands >= 0) {
        close(job->commands);
    }
    record_reader_free(&job->log);
    cJSON_Delete(job->hello);
    cJSON_Delete(job->backlog);
    cJSON_Delete(job->taken);
    free(job->commands_path);
    free(job->farewell);
    free(job->name);
    free(job);
}

void remote_job_remove(RemoteJob *job) {
    if (job->commands_path != NULL) {
        unlink(job->commands_path);
    }
    job_files_remove(job->store_path, JOB_COMMANDS_PREFIX, remote_job_id(job), NULL);
    remove_part(job, job->part - 1);
    remove_part(job, job->part);
}

void remote_job_greet(RemoteJob *job, int run, int count, cJSON *greeting) {
    char *name = text_format(JOB_COMMANDS_PREFIX "%s.%08d.%08d", remote_job_id(job), run, count);
    char *folder = inbox_path(job->store_path);
    job->commands_path = text_format("%s/%s", folder, name);
    job->commands = inbox_create(job->store_path, name, &job->failure);
    if (job->commands >= 0) {
        job->failure.kind = ERROR_NONE;
    }
    remote_job_send(job, greeting);
    job_files_remove(job->store_path, JOB_COMMANDS_PREFIX, remote_job_id(job), job->commands_path);
    free(folder);
    free(name);
}

void remote_job_send(RemoteJob *job, cJSON *command) {
    if (job->failure.kind == ERROR_NONE) {
        job_record_write(job->commands, command, &job->failure);
    } else {
        cJSON_Delete(command);
    }
    job->since_command = 0;
}

void remote_job_submit(RemoteJob *job, int worker, const TrialRequest *request) {
    cJSON *command = job_record_from_request("submit", worker, request);
    cJSON_AddNumberToObject(command, "after", job->last_taken);
    remote_job_send(job, command);
}

void remote_job_acknowledge(RemoteJob *job, double stored, double typical_seconds) {
    if (stored > job->stored || job->since_command >= JOB_HEARTBEAT_SECONDS) {
        job->stored = stored;
        cJSON *state = job_record("state");
        cJSON_AddNumberToObject(state, "stored", stored);
        cJSON_AddNumberToObject(state, "typical", typical_seconds);
        remote_job_send(job, state);
    }
}

void remote_job_poll(RemoteJob *job, double passed) {
    job->silence += passed;
    job->since_command += passed;
    job->since_lock_check += passed;
    read_log(job);
    if (job->since_lock_check >= JOB_HEARTBEAT_SECONDS / 2) {
        job->since_lock_check = 0;
        job->is_locked = job_log_is_locked(job->log.path);
        job->shows_lock |= job->is_locked;
    }
    job->unlocked_for = job->shows_lock && !job->is_locked ? job->unlocked_for + passed : 0;
}

bool remote_job_next(RemoteJob *job, JobEvent *event) {
    cJSON_Delete(job->taken);
    job->taken = cJSON_DetachItemFromArray(job->backlog, 0);
    if (job->taken == NULL) {
        job->last_taken = job->last_read;
        return false;
    }
    job->last_taken = job_record_number(job->taken, "n");
    job_record_to_event(job->taken, event);
    return true;
}

RemoteState remote_job_state(const RemoteJob *job) {
    bool is_silent = job->silence > job->timeout;
    // A dead job's last records may be yet to show.
    bool is_dead =
        job->unlocked_for > JOB_FILE_DELAY_SECONDS && job->silence > JOB_FILE_DELAY_SECONDS;
    if (job->backlog->child == NULL &&
        (job->farewell || is_dead || (is_silent && !job->is_locked) ||
         job->failure.kind != ERROR_NONE)) {
        return REMOTE_GONE;
    }
    if (is_silent) {
        return REMOTE_SUSPENDED;
    }
    return job->has_answered ? REMOTE_PRESENT : REMOTE_UNANSWERED;
}

bool remote_job_accepts_trials(const RemoteJob *job) {
    return remote_job_state(job) == REMOTE_PRESENT && job->accepts_trials &&
           job->backlog->child == NULL && job->unlocked_for == 0 &&
           job->silence < JOB_HEARTBEAT_SECONDS + JOB_FILE_DELAY_SECONDS;
}
