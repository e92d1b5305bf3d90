// Keeps the runs that pass a data set's filters, and numbers their labels across its workflows.
#pragma once

#include "model/workflow/runs/dataset.h"

// Lists of strings. NULL lets every fault through, and normal runs always pass.
typedef struct {
    const cJSON *categories; // "cpu"
    const cJSON *levels;     // "cpu_2", or "2" for that level of any category
} LabelFilters;

// From each workflow's image and files, fills its runs, and the data set's classes and fingerprint.
bool selection_apply(Dataset *dataset, const LabelFilters *filters, Error *error);
