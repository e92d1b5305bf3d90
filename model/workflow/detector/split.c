#include "model/workflow/detector/split.h"

#include "common/base/rng.h"

#include <math.h>
#include <stdlib.h>

enum { MIN_ITEMS = 3 }; // one for each part

// A set of parts.
typedef uint8_t PartSet;

typedef struct {
    uint64_t seed;
    int fold, fold_count;
} FoldChoice;

// A run, one job of a run, or a group of runs.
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

static PartSet parts_in_fold(int position, const FoldChoice *choice) {
    int fold = position % choice->fold_count;
    if (choice->fold == FOLD_WHOLE) {
        return 1 << PART_TRAINING | (fold == 0) << PART_VALIDATION;
    }
    return 1 << (fold == choice->fold ? PART_VALIDATION : PART_TRAINING);
}

// Returns the parts of each item by its position, and frees the items. Each class is dealt out in
// turn, one strength of fault after another and otherwise in random order, so a class of three
// reaches every part.
static PartSet *deal(SplitItem *items, int count, const FoldChoice *choice) {
    static const SplitPart turns[] = {PART_TRAINING, PART_VALIDATION, PART_TEST, PART_TRAINING,
                                      PART_TRAINING};
    qsort(items, count, sizeof *items, compare_items);
    PartSet *parts = memory_new(count, sizeof *parts);
    int assigned[DATASET_MAX_CLASSES] = {0};
    int in_folds = 0;
    for (const SplitItem *item = items; item < items + count; item++) {
        SplitPart part = turns[assigned[item->label]++ % COUNT_OF(turns)];
        parts[item->position] = choice->fold_count == 1 || part == PART_TEST
                                    ? 1 << part
                                    : parts_in_fold(in_folds++, choice);
    }
    free(items);
    return parts;
}

// For each run, or for each job of each run.
static PartSet *deal_workflow(const Workflow *workflow, SplitUnit unit, const FoldChoice *choice) {
    int per_run = unit == SPLIT_BY_JOB ? workflow->dag->job_count : 1;
    int count = workflow->run_count * per_run;
    Rng rng = rng_make(choice->seed, dag_hash(0, workflow->dag));
    SplitItem *items = memory_new(count, sizeof *items);
    for (int i = 0; i < count; i++) {
        const WorkflowRun *run = &workflow->runs[i / per_run];
        int label = unit == SPLIT_BY_JOB ? run->job_labels[i % per_run] : run->label;
        items[i] = (SplitItem){i, label, run->stratum, rng_next(&rng)};
    }
    return deal(items, count, choice);
}

// Groups are few, so there are two classes of them: those with a good share of normal runs, and the
// rest. If either is too small to reach every part, they are dealt out as one.
static PartSet *deal_groups(const Dataset *dataset, const FoldChoice *choice) {
    int count = dataset->group_count;
    SplitItem *items = memory_new(count, sizeof *items);
    int *excess = memory_new(count, sizeof *excess); // of faulty runs over three for each normal
    for (int w = 0; w < dataset->workflow_count; w++) {
        const Workflow *workflow = &dataset->workflows[w];
        for (const WorkflowRun *run = workflow->runs; run < workflow->runs + workflow->run_count;
             run++) {
            excess[run->group] += run->label == CLASS_NORMAL ? -3 : 1;
            items[run->group].stratum = run->stratum > 0 ? run->stratum : items[run->group].stratum;
        }
    }
    int faulty = 0;
    for (int group = 0; group < count; group++) {
        faulty += excess[group] > 0;
    }
    bool two_classes = faulty >= MIN_ITEMS && count - faulty >= MIN_ITEMS;
    Rng rng = rng_make(choice->seed, 0);
    for (int group = 0; group < count; group++) {
        bool is_faulty = excess[group] > 0;
        items[group] = (SplitItem){group, two_classes && is_faulty,
                                   is_faulty ? items[group].stratum : 0, rng_next(&rng)};
    }
    free(excess);
    return deal(items, count, choice);
}

static bool is_finished(const Dataset *dataset, const WorkflowRun *run, int job) {
    int width = dataset->columns->feature_count;
    for (int f = 0; dataset->unlabelled && f < width; f++) {
        if (isnan(run->features[(size_t)job * width + f])) {
            return false;
        }
    }
    return true;
}

// `job_parts` is NULL if the whole run belongs to the part.
static void add_member(Subset *subset, SplitPart part, const Dataset *dataset, SubsetRun member,
                       const PartSet *job_parts) {
    int8_t *labels = subset->job_labels + subset->job_count;
    for (int job = 0; job < member.job_count; job++) {
        bool belongs = (job_parts == NULL || job_parts[job] & 1 << part) &&
                       is_finished(dataset, member.run, job);
        labels[job] = (int8_t)(belongs ? member.run->job_labels[job] : LABEL_LEFT_OUT);
    }
    member.job_labels = labels;
    subset->job_count += member.job_count;
    subset->run_labels[subset->count] = (int8_t)member.run->label;
    subset->members[subset->count++] = member;
}

static void add_workflow(DataSplit *split, const Dataset *dataset, int index, SplitUnit unit,
                         const FoldChoice *choice) {
    const Workflow *workflow = &dataset->workflows[index];
    int job_count = workflow->dag->job_count;
    PartSet *parts = unit == SPLIT_BY_GROUP ? deal_groups(dataset, choice)
                                            : deal_workflow(workflow, unit, choice);
    for (int r = 0; r < workflow->run_count; r++) {
        SubsetRun member = {index, split->run_count++, &workflow->runs[r], job_count, NULL};
        for (SplitPart part = 0; part < PART_COUNT; part++) {
            if (unit == SPLIT_BY_JOB) {
                add_member(&split->parts[part], part, dataset, member,
                           parts + (size_t)r * job_count);
            } else if (parts[unit == SPLIT_BY_GROUP ? member.run->group : r] & 1 << part) {
                add_member(&split->parts[part], part, dataset, member, NULL);
            }
        }
    }
    free(parts);
}

SplitUnit split_unit(const Dataset *dataset, SplitUnit asked) {
    bool by_origin =
        asked == SPLIT_BY_RUN && dataset->injected && dataset->group_count >= MIN_ITEMS;
    return by_origin ? SPLIT_BY_GROUP : asked;
}

DataSplit split_with_room(size_t runs, size_t jobs) {
    DataSplit split = {0};
    for (SplitPart part = 0; part < PART_COUNT; part++) {
        split.parts[part] = (Subset){
            .members = memory_new(runs, sizeof(SubsetRun)),
            .run_labels = memory_new(runs, sizeof(int8_t)),
            .job_labels = memory_new(jobs, sizeof(int8_t)),
        };
    }
    return split;
}

DataSplit split_make_fold(const Dataset *dataset, SplitUnit unit, uint64_t seed, int fold,
                          int fold_count) {
    size_t jobs = 0;
    for (int w = 0; w < dataset->workflow_count; w++) {
        jobs += (size_t)dataset->workflows[w].run_count * dataset->workflows[w].dag->job_count;
    }
    DataSplit split = split_with_room(dataset_run_count(dataset), jobs);
    for (int w = 0; w < dataset->workflow_count; w++) {
        add_workflow(&split, dataset, w, split_unit(dataset, unit),
                     &(FoldChoice){seed, fold, fold_count});
    }
    return split;
}

DataSplit split_make(const Dataset *dataset, SplitUnit unit, uint64_t seed) {
    return split_make_fold(dataset, unit, seed, 0, 1);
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
