// Trains a prepared corpus's detector, and scores it on the validation runs.
#pragma once

#include "model/workflow/detector/corpus.h"

// Trains the folds side by side, with the same settings and seed, and fills a result for each. Each
// fold keeps its own best epoch. Every epoch is reported as a step, with the mean over the folds.
// Fails if a fold's loss stops being finite with no epoch to keep.
bool train_networks(Corpus *const *folds, int count, const Evaluation *evaluation, Metrics *results,
                    Error *error);

void train_forest(Corpus *corpus, const Evaluation *evaluation, Metrics *result);

// The mean of each metric over the folds in which it is not NaN.
Metrics mean_over_folds(const Metrics *results, int count);
