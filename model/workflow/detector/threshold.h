// Sets where a model that was trained without labels starts to call a run anomalous, from real runs
// that were held out of training.
#pragma once

#include "model/workflow/detector/corpus.h"

typedef struct {
    double log_odds;
    int kept; // the runs that it rests on; the others score far above them, and are taken as bad
} Threshold;

// From the log-odds of a fault in each run's most suspect job, sorted from the lowest.
Threshold threshold_from_scores(const double *scores, int count, double false_alarms);

// Scores each trained fold's validation runs and the trained whole's test runs, and sets the
// normal_odds of the whole's workflows. Logs what the threshold rests on.
void threshold_set(Corpus *whole, Corpus *const *folds, int fold_count);
