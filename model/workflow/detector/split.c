#include "model/workflow/detector/split.h"

#include "common/base/rng.h"

#include <stdlib.h>

// A run, or one job of a run.
typedef struct {
    int position, label, stratum;
    uint64_t random_key;
} SplitItem;

static int compare_items(const void *a, const void *b) {
    const SplitItem *left = a;
    const SplitItem *right = b;
    if (left->stratum != right->stratum) {
        return left->stratum - right->stratum;
    }
    return (left->random_key > right->random_key) - (left->random_key < right->random_key);
}

// The part of each run, or of each job of each run. Each class is assigned round-robin, one
// strength of fault after another and otherwise in random order, so a class of three reaches every
// part.
static SplitPart *assign_parts(const Workflow *workflow, SplitUnit unit, uint64_t seed) {
    static const SplitPart turns[] = {PART_TRAINING, PART_VALIDATION, PART_TEST, PART_TRAINING,
                                      PART_TRAINING};
    int per_run = unit == SPLIT_BY_JOB ? workflow->dag->job_count : 1;
    int count = workflow->run_count * per_run;
    Rng rng = rng_make(seed, dag_hash(0, workflow->dag));
    SplitItem *items = memory_new(count, sizeof *items);
    for (int i = 0; i < count; i++) {
        const WorkflowRun *run = &workflow->runs[i / per_run];
        int label = unit == SPLIT_BY_JOB ? run->job_labels[i % per_run] : run->label;
        items[i] = (SplitItem){i, label, run->stratum, rng_next(&rng)};
    }
    qsort(items, count, sizeof *items, compare_items);
    SplitPart *parts = memory_new(count, sizeof *parts);
    int assigned[DATASET_MAX_CLASSES] = {0};
    for (const SplitItem *item = items; item < items + count; item++) {
        parts[item->position] = turns[assigned[item->label]++ % COUNT_OF(turns)];
    }
    free(items);
    return parts;
}

// `job_parts` is NULL if the whole run belongs to the part.
static void add_member(Subset *subset, SplitPart part, SubsetRun member,
                       const SplitPart *job_parts) {
    int8_t *labels = subset->job_labels + subset->job_count;
    for (int job = 0; job < member.job_count; job++) {
        bool belongs = job_parts == NULL || job_parts[job] == part;
        labels[job] = (int8_t)(belongs ? member.run->job_labels[job] : LABEL_LEFT_OUT);
    }
    member.job_labels = labels;
    subset->job_count += member.job_count;
    subset->run_labels[subset->count] = (int8_t)member.run->label;
    subset->members[subset->count++] = member;
}

static void add_workflow(DataSplit *split, const Dataset *dataset, int index, SplitUnit unit,
                         uint64_t seed) {
    const Workflow *workflow = &dataset->workflows[index];
    int job_count = workflow->dag->job_count;
    SplitPart *parts = assign_parts(workflow, unit, seed);
    for (int r = 0; r < workflow->run_count; r++) {
        SubsetRun member = {index, split->run_count++, &workflow->runs[r], job_count, NULL};
        for (SplitPart part = 0; part < PART_COUNT; part++) {
            if (unit == SPLIT_BY_JOB) {
                add_member(&split->parts[part], part, member, parts + (size_t)r * job_count);
            } else if (parts[r] == part) {
                add_member(&split->parts[part], part, member, NULL);
            }
        }
    }
    free(parts);
}

DataSplit split_make(const Dataset *dataset, SplitUnit unit, uint64_t seed) {
    size_t runs = 0;
    size_t jobs = 0;
    for (int w = 0; w < dataset->workflow_count; w++) {
        runs += dataset->workflows[w].run_count;
        jobs += (size_t)dataset->workflows[w].run_count * dataset->workflows[w].dag->job_count;
    }
    DataSplit split = {0};
    for (SplitPart part = 0; part < PART_COUNT; part++) {
        split.parts[part] = (Subset){
            .members = memory_new(runs, sizeof(SubsetRun)),
            .run_labels = memory_new(runs, sizeof(int8_t)),
            .job_labels = memory_new(jobs, sizeof(int8_t)),
        };
    }
    for (int w = 0; w < dataset->workflow_count; w++) {
        add_workflow(&split, dataset, w, unit, seed);
    }
    return split;
}

void split_free(DataSplit *split) {
    for (SplitPart part = 0; part < PART_COUNT; part++) {
        free(split->parts[part].members);
        free(split->parts[part].run_labels);
        free(split->parts[part].job_labels);
    }
}

const int8_t *subset_labels(const Subset *subset, GcnLevel level, size_t *count) {
    *count = level == GCN_NODE_LEVEL ? subset->job_count : (size_t)subset->count;
    return level == GCN_NODE_LEVEL ? subset->job_labels : subset->run_labels;
}

const SubsetRun *subset_workflow(const Subset *subset, int workflow, int *count) {
    int first = 0;
    *count = 0;
    for (int m = 0; m < subset->count; m++) {
        first += subset->members[m].workflow < workflow;
        *count += subset->members[m].workflow == workflow;
    }
    return subset->members + first;
}
