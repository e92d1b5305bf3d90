// The decisions of a search: which trial to start (ask), what a result means (tell), which trial to
// stop early (prune) and when the search is over (stop.h). They need no pool, clock, signals or
// MPI; master/scheduler drives them with workers. Each decision is noted in the store, if there is
// one, and the caller commits it.
#pragma once

#include "master/store/store.h"
#include "master/study/checkpoints.h"
#include "master/study/convergence.h"
#include "master/study/durations.h"
#include "master/study/kept_folders.h"
#include "master/study/paused_trials.h"
#include "master/study/pruner.h"
#include "master/study/trial_queue.h"
#include "surrogate/sampler/archive.h"

typedef struct {
    const Experiment *experiment;
    History history;
    Store *store;         // NULL for a study that is kept in memory
    Discovery *discovery; // NULL unless the space is learned
    TrialQueue *queue;
    Pruner *pruner;
    KeptFolders *kept_folders;
    CheckpointCleaner *checkpoint_cleaner;
    Archive archive; // the best trials and the forecasts, for pruning
    PausedTrials paused;
    Durations durations;
    Convergence convergence;
    int running;
    int finished; // over all runs, committed or not
    long steps;   // likewise, as search.steps counts them

    // Of this run.
    int started, succeeded, failed;
    int failed_in_a_row;
    Error last_failure; // with the end of its log
    bool warned_of_curves, warned_of_cost;

    // Receives each warning for the user. NULL discards them.
    void (*warn)(void *context, const char *text);
    void *warn_context;
} Study;

// One attempt at a trial, from study_ask until the call that ends it. The caller keeps it.
typedef struct {
    int trial; // its number
    QueuedTrial queued;
    RungHistory rungs;
    double earlier_seconds; // that this attempt builds on; see continuation.h
    double seconds;         // its own, once it has ended
    bool has_stepped;
    // The step at which the trial was told to stop is its result, whatever it reports afterwards.
    // For one that is being paused, the latest step.
    Metrics *final_report;
    bool is_pausing;
    Metrics *last_step_report; // of an earlier attempt, if that may have been the trial's last step
    double allowance;          // see auto_pruner.h
    bool is_outranked;         // and has gone on only because that may have been its last step
} TrialAttempt;

// How an attempt ended, as its worker saw it.
typedef struct {
    const Metrics *metrics;   // with "seconds"
    const char *failure;      // NULL if the trial's program succeeded
    const char *log;          // of all attempts; may be NULL
    const cJSON *attributes;  // as for store_trial_attributes; may be NULL
    const cJSON *suggestions; // see master/discovery/proposal.h; may be NULL
    bool pruned_itself;
} AttemptResult;

// Opens or resumes the store, or keeps the study in memory if `store_path` is NULL. Borrows the
// experiment.
Study *study_open(const Experiment *experiment, const DataSummary *data, const char *store_path,
                  Error *error);
// Closes the store as store_close does, and frees the study. Every attempt must have ended.
bool study_close(Study *study, const char *reason, double timeout, Error *error);

// Starts an attempt on a worker, counted from 1. `waiting` counts the free workers behind it. False
// if the space is used up. The budget is not checked here: see study_stop_reason.
bool study_ask(Study *study, int worker, int waiting, TrialAttempt *attempt);
// Takes on an attempt that an earlier master started with these parameters, as JSON, and whose
// steps will all be reported again. False if the trial has finished or been started again since.
bool study_adopt(Study *study, int worker, int trial, const char *parameters,
                 const EarlierAttempts *earlier, TrialAttempt *attempt);
// The caller deletes the object.
ALLOCATES cJSON *study_parameters(const Study *study, const TrialAttempt *attempt);

// Takes an intermediate result. True, once, if the trial should be stopped now; study_tell still
// follows. With `is_pausing` set, a program that resumes needs time to save, and its interruption
// is told with study_tell_interrupted.
bool study_report_step(Study *study, TrialAttempt *attempt, int step, const Metrics *metrics);

// Each of these ends the attempt. This one returns the trial's new state, which is
// TRIAL_INTERRUPTED if the trial waits for another attempt.
TrialState study_tell(Study *study, TrialAttempt *attempt, const AttemptResult *result);
// The attempt was stopped through no fault of its own, and the trial waits for another, in this run
// or a later one. Its log, seconds and attributes are kept. `result->failure` is ignored.
void study_tell_interrupted(Study *study, TrialAttempt *attempt, const AttemptResult *result,
                            const char *reason);
// The trial is pruned on an order, whatever its result holds.
void study_tell_stopped(Study *study, TrialAttempt *attempt, const Metrics *result);
// The attempt's worker is gone, and the trial may be the cause. Such losses count over all runs.
void study_tell_lost(Study *study, TrialAttempt *attempt);
// This run is ending, and a later one will start the trial again.
void study_abandon(Study *study, TrialAttempt *attempt);

// Deletes the folders that search.keep_folders no longer keeps, and the checkpoints of finished
// trials. study_ask and study_close call it.
void study_trim_folders(Study *study);

void study_warn(const Study *study, const char *format, ...) PRINTF_LIKE(2);
