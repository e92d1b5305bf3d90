// An experiment's data in folds: validates a configuration on them, and trains the model to keep.
#pragma once

#include "model/workflow/detector/corpus.h"

typedef struct {
    Corpus *whole; // trains the model that is kept
    // With one fold, that is `whole`. With more, `whole` trains on all but the test data.
    Corpus *folds[DETECTOR_MAX_FOLDS];
    int fold_count;
} CrossValidation;

// Takes ownership of the data set. Makes fewer folds than asked if the data fills no more. Unless
// `quiet`, says so, and warns where the split makes the figures too good.
CrossValidation *cross_validation_open(Dataset *dataset, const DetectorSettings *settings,
                                       uint64_t split_seed, bool quiet, Error *error);
void cross_validation_close(CrossValidation *validation);

// As ModelType.share.
CrossValidation *cross_validation_share(CrossValidation *validation,
                                        const DetectorSettings *settings);

// The means over the folds, of the trivial model's metrics and of the configuration's.
Metrics cross_validation_baseline(const CrossValidation *validation);
bool cross_validation_evaluate(CrossValidation *validation, const DetectorSettings *settings,
                               const Evaluation *evaluation, Metrics *result, Error *error);

// After an evaluation: leaves the model to keep in whole->detector.
bool cross_validation_finish(CrossValidation *validation, const Evaluation *evaluation,
                             Error *error);
