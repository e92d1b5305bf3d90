// Reads a store, during a search or after it. What a Results shows never changes while it is open,
// and includes whatever waits in the spool. Keep it open briefly: the master spools meanwhile.
#pragma once

#include "common/base/file.h"
#include "common/experiment/experiment.h"
#include "common/table/rows.h"
#include "master/store/store.h"

Results *results_open(const char *path, Error *error);
void results_close(Results *results);

// As it was given to results_open.
const char *results_path(const Results *results);
// That of the latest run, restored without types but with its `arguments`. Borrowed.
const Experiment *results_experiment(const Results *results);
const DataSummary *results_data(const Results *results);
// The format that the store was created in, which an upgrade does not change.
int results_created_format(Results *results);
// search.trials, or what `wfhps extend` has made of it.
int results_budget(Results *results);
// The trials that `wfhps retry` has queued, which lie outside that budget.
int results_retry_count(Results *results);

typedef enum {
    RUN_LIVE,
    RUN_SILENT,  // its master holds the lock, but has stopped recording heartbeats or is stalled in
                 // a commit
    RUN_STOPPED, // and recorded why
    RUN_DEAD,
} RunState;

// By RunState.
extern const char *const run_state_names[];

// One start of a master.
typedef struct {
    int number;
    char id[32]; // random; empty in format 1
    RunState state;
    char host[256];
    int process;
    double started, heartbeat; // since the Unix epoch
    char reason[256];
    bool drain_ordered; // by `wfhps stop`
} StoredRun;

const StoredRun *results_latest_run(const Results *results);

// Fails, showing the differences, unless the stored results are comparable with those that this
// experiment would give on this data.
bool results_check_comparable(const Results *results, const Experiment *experiment,
                              const DataSummary *data, Error *error);

typedef struct {
    int number;
    TrialState state;
    int worker;
    double started, finished; // since the Unix epoch; NaN until finished
    cJSON *parameters;        // the active ones, for experiment_trial_settings
    char *reason;             // NULL unless it failed
    bool outdated;            // it failed under settings that have since changed, or was retried
    bool excluded;            // by `wfhps exclude`
    Metrics metrics;
} StoredTrial;

void stored_trial_free(StoredTrial *trial);

// A usage error if there is no such trial. After success, free the trial.
bool results_trial(Results *results, int number, StoredTrial *trial, Error *error);

// NULL if the trial has no such attribute. The caller frees the text.
char *results_attribute(Results *results, int number, const char *name);
// All of them, as an object for the caller to delete.
ALLOCATES cJSON *results_attributes(Results *results, int number);
// NULL if the store has none. The caller frees the text.
char *results_log(Results *results, int number);
// The metrics of the trial's last step, if it has one.
void results_last_report(Results *results, int number, Metrics *report);
// A trial that is stored as running counts as cut short by its master's death.
UnfinishedTrial results_unfinished_trial(Results *results, int number);

// As store_trial_learned kept them, or NULL; the caller deletes both. The proposal of a trial from
// a declared space is its parameters.
bool results_learned_trial(Results *results, int number, cJSON **proposal, cJSON **suggestions,
                           Error *error);

// The last step that the trial reported, or 0.
int results_last_step(Results *results, int number);

// Fills `numbers` with up to `limit` complete, feasible trials, best first by the first objective,
// and returns how many. Fails, returning 0, if there is none.
int results_top(Results *results, int *numbers, int limit, Error *error);

// The trial is valid only during the call.
typedef void TrialVisitor(void *context, const StoredTrial *trial);

// Every trial, by number.
bool results_each_trial(Results *results, TrialVisitor *visit, void *context, Error *error);
// As store_read_curves.
bool results_each_step(Results *results, const char *metric, CurveVisitor *visit, void *context,
                       Error *error);
// Likewise, with the unfinished trials.
bool results_each_step_so_far(Results *results, const char *metric, CurveVisitor *visit,
                              void *context, Error *error);
// All stored steps, and one for each finished trial without any.
long results_step_count(Results *results);

// The failed trials that share a reason.
typedef struct {
    const char *reason;
    int count;
    int latest;      // the last such trial
    const char *log; // the end of its log
} FailureKind;

typedef void FailureVisitor(void *context, const FailureKind *kind);

// Up to `limit` kinds, the commonest first.
bool results_each_failure_kind(Results *results, int limit, FailureVisitor *visit, void *context,
                               Error *error);

// As file_begin, but refuses to replace the store.
bool results_begin_output(const Results *results, FileDraft *draft, const char *path, Error *error);

// Prints the rows of one SQL statement, which cannot change anything.
bool results_print_query(Results *results, const char *sql, FILE *out, RowFormat format,
                         Error *error);
