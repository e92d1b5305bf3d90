// An experiment's runs made ready for learning: split, labelled for the task, and encoded. One
// corpus serves trial after trial, and encodes again only when the feature settings change.
#pragma once

#include "common/experiment/model_type.h"
#include "model/scores.h"
#include "model/workflow/detector/augmentation.h"
#include "model/workflow/detector/detector.h"

typedef struct {
    Dataset *dataset;
    uint64_t split_seed;
    DataSplit split;   // of what is learned from and scored
    DataSplit sources; // of unlabelled runs, whose copies are then in `split`
    RunCopies copies;
    Detector *detector; // the one being trained, or else the last one
    float **inputs;     // by SubsetRun.number; NULL until asked for
    bool encoded;       // whether the detector's scaler and profiles are fitted
    bool is_shared;     // it owns only its detector's networks and outputs
    bool is_fold;       // it borrows the data set
} Corpus;

// Takes ownership of the data set. Fails if there are too few runs to train and validate on. With
// several folds in the settings, this is the one for FOLD_WHOLE.
Corpus *corpus_open(Dataset *dataset, const DetectorSettings *settings, uint64_t split_seed,
                    Error *error);
// Close it before the whole.
Corpus *corpus_open_fold(const Corpus *whole, int fold, int fold_count, Error *error);
void corpus_close(Corpus *corpus);

// Leaves corpus->detector untrained, with these settings. Its level, classes and split must be
// those that the corpus was opened with.
void corpus_prepare(Corpus *corpus, const DetectorSettings *settings);

// A corpus with a detector of its own, which another thread may prepare with the same feature
// settings and train. It borrows all else from this prepared one, so close it first.
ALLOCATES Corpus *corpus_share(Corpus *corpus);

// Owned by the corpus, and valid until it is next prepared.
const float *corpus_inputs(Corpus *corpus, const SubsetRun *member);

// The position among the detector's outputs of each training job or run, or LABEL_LEFT_OUT. The
// caller frees the array.
ALLOCATES int *corpus_targets(const Corpus *corpus);
// One weight for each of the detector's outputs.
void corpus_class_weights(const Corpus *corpus, float *weights);

// Scores the detector's probabilities for the cases of a part. `assessment` may be NULL; else its
// confusion matrix is filled too.
void corpus_score(const Corpus *corpus, SplitPart part, const float *probabilities,
                  Metrics *metrics, Assessment *assessment);
// The same for the trained detector's own predictions.
void corpus_assess(Corpus *corpus, SplitPart part, Metrics *metrics, Assessment *assessment);
// The metrics of always predicting the commonest class of the training data.
void corpus_baseline(const Corpus *corpus, SplitPart part, Metrics *metrics);
