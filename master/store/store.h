// The master's side of the store: one SQLite file that only the master writes. Events are noted in
// memory, which cannot fail, and store_commit puts all of them on disk at once. For reading a
// store, see results.h.
#pragma once

#include "common/experiment/experiment.h"
#include "common/experiment/trial.h"

typedef struct Store Store;
typedef struct Results Results;

// Creates the store or resumes it, and locks it until store_close or the end of the process. A
// child that is forked without exec shares the lock.
//
// The stored trials are added to `history`. Those that were cut short are pending there, in the
// state TRIAL_INTERRUPTED: start them again under their own numbers.
//
// A change to the experiment that makes the stored results incomparable is a usage error. The
// experiment, which needs its `type`, is borrowed.
Store *store_open(const char *path, const Experiment *experiment, const DataSummary *data,
                  History *history, Error *error);

// Locks a store that no search holds, to write to it without starting a run. Others wait for one
// that is opened `briefly`, and are refused otherwise. If a search holds it, this fails and sets
// *has_master, which may be NULL.
Store *store_open_idle(const char *path, bool briefly, bool *has_master, Error *error);

// Marks the trials that still run as interrupted, records why this run stopped, commits, and frees
// the store whether or not that worked. If a reader is in the way it waits for up to `max_wait`
// seconds, or until a signal arrives, and then leaves the results in the spool, with a warning.
// An idle store has no run, and ignores `reason`.
bool store_close(Store *store, const char *reason, double max_wait, Error *error);

// The format that the store was created in, which an upgrade does not change.
int store_created_format(const Store *store);
// search.trials, or what `wfhps extend` has made of it.
int store_budget(const Store *store);

#define REASON_PAUSED "paused"

// What a trial's attempts in earlier runs leave to its next one.
typedef struct {
    int number;
    EarlierAttempts earlier;
    double seconds_before_last; // the part of earlier.seconds that the last attempt built on
    int losses;                 // attempts whose own worker was lost
    int master_deaths;          // attempts during which the master died without a word
    bool is_paused;             // its last attempt ended with REASON_PAUSED
} UnfinishedTrial;

// As the store was opened. All zeros for a trial that was not unfinished then.
UnfinishedTrial store_unfinished_trial(const Store *store, int number);

// The number for a new trial. No number is given twice in a store's life.
int store_take_number(Store *store);
// The highest that has been given, or 0.
int store_last_number(const Store *store);

// Each event is stamped with the time of the call. Arguments are copied.
void store_worker_joined(Store *store, int worker, const char *host);
// Only for a worker that is lost before the run ends.
void store_worker_left(Store *store, int worker);
// The run has no more work for any of them.
void store_workers_released(Store *store);
// Also for another attempt at a trial, which keeps the steps and the log so far, and adds its own
// time to `earlier_seconds`.
void store_trial_started(Store *store, int number, int worker, const double *config,
                         double earlier_seconds);
// For a space that is learned. The second sets an unfinished trial's parameters, and keeps its
// proposal and its suggestions unless they are NULL.
void store_space_learned(Store *store, const cJSON *space);
void store_trial_learned(Store *store, int number, const cJSON *parameters, const cJSON *proposal,
                         const cJSON *suggestions);
// The attempt that the last master left as interrupted is in fact still running.
void store_trial_adopted(Store *store, int number, int worker);
// The attempt reports `step` first: discards the stored steps from there on.
void store_trial_rewind(Store *store, int number, int step, double earlier_seconds);
void store_trial_step(Store *store, int number, int step, const Metrics *metrics);
// Sets each member of the object, which may be NULL: a text as it is, and a list as JSON. A null
// removes the attribute. The trial may have finished.
void store_trial_attributes(Store *store, int number, const cJSON *attributes);

typedef struct {
    const char *reason; // why it failed or was interrupted; may be NULL
    const char *log;    // of all attempts; NULL keeps the stored one
    double seconds;     // of this attempt alone, by its worker's clock; 0 or NaN if unknown
    bool worker_lost;   // the attempt may have taken its worker down
} AttemptEnd;

// `metrics` includes the whole trial's "seconds". The trial may be waiting for another attempt.
void store_trial_finished(Store *store, int number, TrialState state, const Metrics *metrics,
                          const AttemptEnd *end);
// The attempt ended without a result (a retry, a lost worker), and the trial waits for another.
void store_trial_interrupted(Store *store, int number, const AttemptEnd *end);

// For a trial that had its result before its program ended. `log` may be NULL.
void store_trial_log(Store *store, int number, const char *log);

// One run of `wfhps confirm`, which replaces any earlier one of that trial and repeat. `failure`
// may be NULL.
void store_trial_confirmed(Store *store, int number, int repeat, uint32_t seed, TrialState state,
                           const Metrics *metrics, const char *failure);

// The store with every event so far, synced or not. Close it soon; see results.h.
Results *store_read(Store *store, Error *error);

// Orders. The answer's kind is ERROR_NONE for one that is carried out.
void store_order_answered(Store *store, const char *id, const char *command, const Error *answer);
void store_extend(Store *store, int trials);
// For the rest of this run.
void store_drain(Store *store);
bool store_is_draining(const Store *store);
// The tally's best trials follow only at store_recount_best.
void store_trial_excluded(Store *store, int number, bool excluded);
bool store_recount_best(Store *store, Error *error);

// A configuration that `wfhps add` or `wfhps retry` has queued.
typedef struct {
    int id;
    int retry_of;      // the failed trial, or 0
    cJSON *parameters; // some may be left out
} ConfigRequest;

void store_request(Store *store, const cJSON *parameters, int retry_of);
// Retries come first. NULL if none waits; valid until the next call of the other two.
const ConfigRequest *store_next_request(const Store *store);
// It has become that trial, or with 0, is dropped.
void store_request_taken(Store *store, int number);
// Over all runs.
int store_retries_started(const Store *store);

// After success every event so far survives a crash: it is in the tables, or in a synced spool file
// that a later commit or resumption folds in (see writer.h). It also records a heartbeat. A
// failure, such as a full disk, harms nothing that was committed, and ends the search.
bool store_commit(Store *store, Error *error);
// The same without waiting for the disk. The events survive a kill at once, but are shown only when
// they are synced. A failure may be reported by a later commit.
bool store_commit_in_background(Store *store, Error *error);

// Of this run, from 1.
int store_run_number(const Store *store);

// Seconds until the next commit is due: 0 as soon as a trial has finished, and never more than a
// few, because of the heartbeat.
double store_commit_delay(const Store *store);

// Stands for every event so far.
typedef int64_t StoreMark;

StoreMark store_mark(const Store *store);
// Whether those events are synced, which needs a commit after the mark was taken.
bool store_is_durable(const Store *store, StoreMark mark);

// Finished trials over all runs. `history` may hold fewer, such as after a choice was removed.
typedef struct {
    int complete, pruned, failed;
    // For each objective, among the complete and feasible trials. The trial is 0 if there is none.
    struct {
        int trial;
        double value;
    } best[GOALS_MAX_OBJECTIVES];
} StoreTally;

// Of what is synced. Valid until store_close, and brought up to date by each call.
const StoreTally *store_tally(Store *store);
// The one to show. It lags by up to a second, so that a plain sqlite3 shell finds every trial that
// it counts, unless a reader is keeping them in the spool.
const StoreTally *store_visible_tally(Store *store);

typedef void CurveVisitor(void *context, int number, int step, double value);

// One metric at every committed step of the finished trials, by trial and then step.
bool store_read_curves(const Store *store, const char *metric, CurveVisitor *visit, void *context,
                       Error *error);
