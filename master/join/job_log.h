// A joined job's own end of the inbox: the log that it writes, and the commands that it follows.
// The job holds a lock on its log, which tells a master whether a silent job is dead or suspended.
#pragma once

#include "common/base/record_file.h"
#include "master/join/job_records.h"

typedef struct {
    const char *store_path;
    char id[64];
    int worker_count;
    int first_number;          // of its workers in the store, from 1; 0 until a master has said
    cJSON *backlog;            // see backlog.h
    double last_event, stored; // numbers of events

    cJSON *hello;
    char *path; // of the present part; NULL until job_log_maintain makes one
    int descriptor, earlier_descriptor, part;
    long size_limit;
    bool was_visible;
    RecordReader commands;
    Error failure; // the first, if its `kind` is set
} JobLog;

// Writes nothing yet. Borrows the path.
JobLog job_log_make(const char *store_path, const Experiment *experiment, const DataSummary *data,
                    int worker_count);
// Its files stay for a master to read, unless job_log_remove came first.
void job_log_free(JobLog *log);
// Once all that it holds is stored.
void job_log_remove(JobLog *log);

// Begins a part if there is none, if a master has given the job up and deleted it, or if it has
// grown too long to read quickly. Then looks for a new master's commands.
void job_log_maintain(JobLog *log);

// These take over the record. Only events are numbered and kept in the backlog.
void job_log_add_event(JobLog *log, cJSON *record);
void job_log_add(JobLog *log, cJSON *record);
void job_log_add_state(JobLog *log, bool accepts_trials);

// The master's next command, for the caller to delete, or NULL.
cJSON *job_log_next_command(JobLog *log);

// Whether the job that writes the log at this path is known to hold its lock.
bool job_log_is_locked(const char *path);
// Deletes the files whose names start with the prefix and the job's id, except the one at `kept`.
void job_files_remove(const char *store_path, const char *prefix, const char *id, const char *kept);
