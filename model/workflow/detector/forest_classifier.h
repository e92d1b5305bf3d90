// A random forest over runs. Trees cannot pool, so each row carries a summary of its run.
#pragma once

#include "common/statistics/forest.h"
#include "model/model_file.h"
#include "model/workflow/detector/settings.h"

typedef struct {
    GcnLevel level;
    int input_count, class_count;
    int flattened_jobs; // the jobs whose inputs follow a run's summary, or 0
} ForestShape;

typedef struct {
    ForestShape shape;
    Forest forest;
} ForestClassifier;

typedef struct {
    const float *inputs; // [job][input]
    int job_count;
    const int *labels; // for each job, or one at graph level; negative to leave it out
} ForestRun;

// The result does not depend on the number of threads.
ALLOCATES ForestClassifier *forest_classifier_fit(const ForestShape *shape,
                                                  const ForestSettings *settings,
                                                  const ForestRun *runs, int run_count,
                                                  const float *class_weights, uint64_t seed,
                                                  int threads);
void forest_classifier_free(ForestClassifier *classifier);

// Writes class_count probabilities for each job, or for the run.
void forest_classifier_predict(const ForestClassifier *classifier, const float *inputs,
                               int job_count, float *probabilities);

void forest_classifier_save(const ForestClassifier *classifier, ModelFile *file);
ForestClassifier *forest_classifier_load(const ModelFile *file, const ForestShape *shape,
                                         int tree_count, Error *error);
