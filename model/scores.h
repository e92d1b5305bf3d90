// How well predictions match labels. The definitions are scikit-learn's.
#pragma once

#include "common/experiment/model_type.h"

typedef struct {
    double roc_auc, average_precision;
} RankScores;

// How well higher scores pick out the positives. Equal scores are one threshold, so the order of
// the cases never matters. Both are NaN if a score is NaN, or if either kind of case is missing.
RankScores scores_rank(const float *scores, const bool *positive, size_t count);

typedef struct {
    double precision, recall, f1; // 0 where undefined
} HitScores;

HitScores scores_hits(long true_positives, long false_positives, long false_negatives);

// Class 0 is the normal one.
typedef struct {
    const float *probabilities; // [count][class_count]
    const int8_t *labels;       // [count]; a case with a negative label is left out
    size_t count;
    int class_count;
} Predictions;

// The names that scores_classify sets, NULL-terminated.
extern const char *const classification_metrics[];

// The likeliest class; the first of several equally likely ones.
int scores_verdict(const float *probabilities, int class_count);

// Adds to confusion[true][predicted].
void scores_confuse(const Predictions *predictions, long (*confusion)[ASSESSMENT_MAX_CLASSES]);

// With two classes, precision, recall, f1, roc_auc and average_precision are those of class 1. With
// more, each is the mean over the classes that occur, one against the rest.
void scores_classify(const Predictions *predictions, Metrics *metrics);
