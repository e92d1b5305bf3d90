// Makes labelled examples out of unlabelled runs: noisy copies, some with a fault injected. Each
// part of the split is copied from its own runs alone.
#pragma once

#include "model/workflow/detector/split.h"

typedef enum { INJECTED_NONE, INJECTED_CPU, INJECTED_IO, INJECTED_OTHER, INJECTED_COUNT } Injected;

// By Injected, which is also the copies' class.
extern const char *const injected_names[];

// What the split of copies points into.
typedef struct {
    WorkflowRun *runs;
    float **features;
    int count;
} RunCopies;

// Returns the split of the copies.
DataSplit augmentation_make(const Dataset *dataset, const DataSplit *sources, uint64_t seed,
                            RunCopies *copies);
void run_copies_free(RunCopies *copies);
