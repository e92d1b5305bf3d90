// Confirms a configuration by training it on several seeds, and picks among a search's best trials.
#pragma once

#include "master/results/results.h"

typedef struct {
    const Experiment *experiment;
    void *model; // opened by experiment->type
    int repeats, threads;
} Retraining;

// A figure over the repeats.
typedef struct {
    Metrics mean, deviation; // the sample standard deviation; 0 for one repeat
} MetricSpread;

typedef struct {
    Metrics first_validation; // of the first repeat alone
    MetricSpread validation, test;
    Assessment total; // the baseline, and the confusion matrices added up
} RetrainingResult;

// Trains and tests the trial's configuration, or with NULL the experiment's fixed one. The first
// repeat has the trial's own seed, and is saved to `path` unless that is NULL. Logs its progress.
bool retraining_assess(const Retraining *retraining, const StoredTrial *trial, const char *path,
                       RetrainingResult *confirmation, Error *error);

// Trials copied out of a store, which is then free for a search that is still running.
typedef struct {
    StoredTrial *trials;
    int count;
    Experiment *searched; // the store's own, whose goals rank them
} Shortlist;

// Takes trial `number`, or if that is 0 the best `limit`. Warns if the store's results are not
// comparable with those of this experiment and data. Free the shortlist even after a failure.
bool shortlist_read(Shortlist *shortlist, const char *store, int number, int limit,
                    const Experiment *experiment, const DataSummary *data, Error *error);
void shortlist_free(Shortlist *shortlist);

// Retrains each candidate on fresh seeds, and returns the position of the best by the mean of the
// first objective on validation data, preferring those whose means meet the constraints. Returns
// -1 after a failure. Logs its progress.
int retraining_choose(const Retraining *retraining, const Shortlist *shortlist, Error *error);

// The first metric whose value differs from the trial's stored one, or NULL.
const char *retraining_difference(const StoredTrial *trial, const Metrics *validation);
