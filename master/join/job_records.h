// What a joined job and the master write to each other in the store's inbox (common/os/inbox.h).
// Every record has a "kind".
//
// The job's log, job-ID.PART:
//   hello     first in each part: who the job is, and which experiment it runs
//   joined, lost, started, cancelled, step, result
//             its events, numbered by "n" over all parts
//   state     also its heartbeat: whose commands it follows, and whether it takes trials
//   moved     the log goes on in the next part, which repeats every event that is not yet stored
//   bye       the job has ended
//
// Each master's commands to it, commands-ID.RUN.COUNT:
//   welcome or refused, then submit, cancel, interrupt, and state, which is also the heartbeat and
//   says how many of the job's events are stored
#pragma once

#include "common/experiment/experiment.h"
#include "master/pool/pool.h"

enum { JOB_RECORDS_FORMAT = 1 };

#define JOB_LOG_PREFIX "job-"
#define JOB_COMMANDS_PREFIX "commands-"
#define JOB_HEARTBEAT_SECONDS 1.0
// How late a shared file system is expected to show another host's writes.
#define JOB_FILE_DELAY_SECONDS 4.0

typedef enum {
    JOB_POOL_EVENT,
    JOB_STARTED,   // perhaps for an earlier master
    JOB_CANCELLED, // likewise
} JobEventKind;

// The texts belong to the record that it was read from.
typedef struct {
    JobEventKind kind;
    PoolEvent event; // `worker` is always set; an interrupted result's `failure` is the reason
    int trial;       // this and the rest: STARTED only
    const char *parameters;
    EarlierAttempts earlier;
} JobEvent;

// The caller deletes what these return.
ALLOCATES cJSON *job_record(const char *kind);
ALLOCATES cJSON *job_record_about(const char *kind, int worker);
ALLOCATES cJSON *job_record_from_event(const PoolEvent *event);
ALLOCATES cJSON *job_record_from_request(const char *kind, int worker, const TrialRequest *request);

bool job_record_is(const cJSON *record, const char *kind);
// 0 if absent.
double job_record_number(const cJSON *record, const char *key);
// Empty if absent.
const char *job_record_text(const cJSON *record, const char *key);
void job_record_to_event(const cJSON *record, JobEvent *event);
// Passes a submit record to the pool.
void job_record_submit(const cJSON *record, Pool *pool);

// Appends a record, which it deletes, and sends it on to a file server at once.
bool job_record_write(int descriptor, cJSON *record, Error *error);

typedef struct {
    char text[48];
} WorkersName;

// "worker 3", or "workers 3 to 5".
WorkersName job_workers_name(int first_number, int count);

// All that two jobs must have in common to work on one search. The caller deletes the object.
ALLOCATES cJSON *job_terms(const Experiment *experiment, const DataSummary *data);
// The name of one that differs, or NULL.
const char *job_terms_difference(const cJSON *ours, const cJSON *theirs);
