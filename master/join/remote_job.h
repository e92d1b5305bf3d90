// The master's end of one joined job: it reads the job's log and writes its commands.
#pragma once

#include "common/base/record_file.h"
#include "master/join/job_records.h"

typedef enum {
    REMOTE_UNANSWERED, // it may still be starting trials for an earlier master
    REMOTE_PRESENT,
    REMOTE_SUSPENDED, // silent, but its process exists
    REMOTE_GONE,      // and each of its events has been taken
} RemoteState;

typedef struct {
    const char *store_path;
    cJSON *hello;
    char *name; // for people
    int worker_count;
    int first_number; // that its workers had under the last master, or 0
    char *farewell;   // why it ended, if it said so

    RecordReader log;
    int part;
    cJSON *backlog, *taken;
    double last_read, last_taken, stored; // numbers of events
    char *commands_path;
    int commands; // their descriptor, or -1
    bool has_answered, accepts_trials;
    bool is_locked, shows_lock;
    // These count only the time that the master spends listening.
    double silence, unlocked_for, since_command, since_lock_check;
    double timeout;
    Error failure; // of a write, if its `kind` is set
} RemoteJob;

// Reads the whole log. NULL until its first record can be read. Borrows the store's path. `timeout`
// is the silence after which a job counts as lost.
RemoteJob *remote_job_open(const char *store_path, const char *log_path, double timeout);
void remote_job_free(RemoteJob *job);
// Deletes its files, once its events are stored. If the job still runs, it will join anew.
void remote_job_remove(RemoteJob *job);

const char *remote_job_id(const RemoteJob *job);
// Whether the log at this path is one of the job's.
bool remote_job_owns(const RemoteJob *job, const char *log_path);

// Begins the commands with `greeting`, which it takes over. `count` rises within a run.
void remote_job_greet(RemoteJob *job, int run, int count, cJSON *greeting);
// Takes over the command.
void remote_job_send(RemoteJob *job, cJSON *command);
void remote_job_submit(RemoteJob *job, int worker, const TrialRequest *request);
// Says that the events up to that number are stored, if that is news or a heartbeat is due.
void remote_job_acknowledge(RemoteJob *job, double stored, double typical_seconds);

// Reads what is new, `passed` seconds after the last call.
void remote_job_poll(RemoteJob *job, double passed);
// The event's texts are valid until the next call.
bool remote_job_next(RemoteJob *job, JobEvent *event);
RemoteState remote_job_state(const RemoteJob *job);
bool remote_job_accepts_trials(const RemoteJob *job);
