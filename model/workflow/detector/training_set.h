// The runs that a detector's networks are bound to while they train: training runs, then copies of
// some of them without a profile (as if of an unknown workflow), then validation runs.
#pragma once

#include "common/base/rng.h"
#include "model/workflow/detector/corpus.h"

typedef struct {
    GcnRun *runs;
    int training_count, validation_count; // the first includes the copies
    int *targets;
    float **unprofiled_inputs;
    int unprofiled_count;
} TrainingSet;

// `rng` picks the runs that are copied.
TrainingSet training_set_make(Corpus *corpus, Rng rng);
void training_set_free(TrainingSet *set);
