// The master's side of the store: one SQLite file that only the master writes. Events are noted in
// memory, which cannot fail, and store_commit puts all of them on disk at once. For reading a
// store, see results.h.
#pragma once

#include "common/experiment/experiment.h"
#include "common/experiment/trial.h"

typedef struct Store Store;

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

// Marks the trials that still run as interrupted, records why this run stopped, commits, and frees
// the store whether or not that worked. If a reader is in the way it waits for up to `max_wait`
// seconds, or until a signal arrives, and then leaves the results in the spool, with a warning.
bool store_close(Store *store, const char *reason, double max_wait, Error *error);

// The number for a new trial. Each call gives another.
int store_take_number(Store *store);

// Each event is stamped with the time of the call. Arguments are copied.
void store_worker_joined(Store *store, int worker, const char *host);
// Only for a worker that is lost before the run ends.
void store_worker_left(Store *store, int worker);
// Also for another attempt at a trial, whose earlier steps it discards.
void store_trial_started(Store *store, int number, int worker, const double *config);
void store_trial_step(Store *store, int number, int step, const Metrics *metrics);
// `metrics` includes "seconds". `reason` says why it failed. It and `log` may be NULL.
void store_trial_finished(Store *store, int number, TrialState state, const Metrics *metrics,
                          const char *reason, const char *log);
// The attempt ended without a result (a retry, a lost worker), and the trial waits for another.
void store_trial_interrupted(Store *store, int number, const char *reason);

// After success every event so far survives a crash: it is in the tables, or in a synced spool file
// that a later commit or resumption folds in (see writer.h). It also records a heartbeat. A
// failure, such as a full disk, harms nothing that was committed, and ends the search.
bool store_commit(Store *store, Error *error);

// Seconds until store_commit should next be called: 0 as soon as a trial has finished, and never
// more than a few, because of the heartbeat.
double store_commit_delay(const Store *store);

// Finished trials over all runs. `history` may hold fewer, such as after a choice was removed.
typedef struct {
    int complete, pruned, failed;
    // For each objective, among the complete and feasible trials. The trial is 0 if there is none.
    struct {
        int trial;
        double value;
    } best[GOALS_MAX_OBJECTIVES];
} StoreTally;

// As of the last commit. Valid until store_close.
const StoreTally *store_tally(const Store *store);
// The one to show. It lags by up to a second, so that a plain sqlite3 shell finds every trial that
// it counts, unless a reader is keeping them in the spool.
const StoreTally *store_visible_tally(const Store *store);

typedef void CurveVisitor(void *context, int number, int step, double value);

// One metric at every committed step of the finished trials, by trial and then step.
bool store_read_curves(const Store *store, const char *metric, CurveVisitor *visit, void *context,
                       Error *error);
