// Splits the runs 60/20/20 into training, validation and test,
// with each workflow and class in proportion. Folds share out the first two parts anew.
#pragma once

#include "model/workflow/detector/settings.h"
#include "model/workflow/runs/dataset.h"

typedef enum { PART_TRAINING, PART_VALIDATION, PART_TEST, PART_COUNT } SplitPart;

enum { LABEL_LEFT_OUT = -1, FOLD_WHOLE = -1 };

typedef struct {
    int workflow;
    int number; // among all the runs of the data set
    const WorkflowRun *run;
    int job_count;
    const int8_t *job_labels;
} SubsetRun;

// Labels are the data set's classes. In a split by job every run is a member of every part, and
// its jobs of the other parts are LABEL_LEFT_OUT. So are jobs that have yet to finish.
typedef struct {
    SubsetRun *members; // in the data set's order
    int count;
    int8_t *run_labels; // [member]
    int8_t *job_labels; // every member's, one after another
    size_t job_count;
} Subset;

typedef struct {
    Subset parts[PART_COUNT];
    int run_count;
} DataSplit;

// Copies with injected faults are split by the runs that they were made from, if there are enough.
SplitUnit split_unit(const Dataset *dataset, SplitUnit asked);

// Except by group, a workflow is split the same way whether it is alone or among others. Borrows
// the data set.
DataSplit split_make(const Dataset *dataset, SplitUnit unit, uint64_t seed);
// The test part is the same for any number of folds. FOLD_WHOLE trains on all the rest, and has
// some of its training runs in place of validation runs.
DataSplit split_make_fold(const Dataset *dataset, SplitUnit unit, uint64_t seed, int fold,
                          int fold_count);
// Empty, with this much room in each part.
DataSplit split_with_room(size_t runs, size_t jobs);
void split_free(DataSplit *split);

// The labels of the subset's jobs or runs.
const int8_t *subset_labels(const Subset *subset, GcnLevel level, size_t *count);
// The members of one workflow, which stand together.
const SubsetRun *subset_workflow(const Subset *subset, int workflow, int *count);
