// Trains one configuration on several seeds: side by side where the model can share its data, and
// else one after another. No result depends on the number of threads.
#pragma once

#include "common/experiment/model_type.h"

typedef struct {
    uint64_t seed;
    const char *path; // where to save the model, or NULL
    // Without a test, only the validation metrics are filled.
    Assessment assessment;
    double seconds;
} Repeat;

typedef struct {
    const ModelType *type;
    void *model;
    const cJSON *settings;
    int threads;
    bool tests; // also logs each repeat as it ends
} RepeatPlan;

// Fills the repeats, whose assessments are zeroed. The error is that of the first one that failed.
bool repeats_run(const RepeatPlan *plan, Repeat *repeats, int count, Error *error);
