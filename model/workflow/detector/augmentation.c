#include "model/workflow/detector/augmentation.h"

#include "model/workflow/detector/perturbation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const injected_names[] = {"normal", "cpu", "io", "other"};

// The runs of one workflow in one part, and how that workflow's training runs vary.
typedef struct {
    const SubsetRun *members;
    int count;
    const Spread *spreads; // [job][feature]
    const FeatureRoles *roles;
} SourceRuns;

// Enough for training to see every kind of fault often, within a bound on time and memory.
static int count_copies(int job_count, SplitPart part) {
    double copies = fmin(fmax(8e4 / job_count, 16), 2000);
    return (int)(part == PART_TRAINING ? copies : copies / 2);
}

static Spread *fit_spreads(const Dataset *dataset, const Subset *training, int workflow) {
    const Columns *columns = dataset->columns;
    Scaler scaler = {.settings = {.robust_scores = true},
                     .quantities = quantities_make(columns, false)};
    while (scaler.compared_count < columns->feature_count) {
        scaler.compared[scaler.compared_count] = scaler.compared_count;
        scaler.compared_count++;
    }
    int count;
    const SubsetRun *members = subset_workflow(training, workflow, &count);
    return scaler_fit_profile(&scaler, members, count, dataset->workflows[workflow].dag->job_count);
}

// Takes the job from `member`, or from another run where that one's is unfinished or so slow that
// it may well have had a real fault. False if it finds none.
static bool copy_job(const SourceRuns *sources, int member, int job, float *features, Rng *rng) {
    enum { TRIES = 8 };
    size_t width = sources->roles->columns->feature_count;
    for (int i = 0; i < TRIES; i++, member = rng_below(rng, sources->count)) {
        const SubsetRun *source = &sources->members[member];
        memcpy(features, source->run->features + job * width, width * sizeof *features);
        if (source->job_labels[job] != LABEL_LEFT_OUT &&
            !perturbation_is_suspect(sources->roles, sources->spreads + job * width, features)) {
            return true;
        }
    }
    return false;
}

// One of the jobs that are not left out and, if `computing` and there are any, that compute.
static int pick_job(const SourceRuns *sources, const float *features, const int8_t *labels,
                    bool computing, Rng *rng) {
    size_t width = sources->roles->columns->feature_count;
    int chosen = -1;
    for (int job = 0, seen = 0; job < sources->members->job_count; job++) {
        bool fits = !computing || perturbation_computes(sources->roles, features + job * width);
        if (labels[job] != LABEL_LEFT_OUT && fits && rng_below(rng, ++seen) == 0) {
            chosen = job;
        }
    }
    return chosen < 0 && computing ? pick_job(sources, features, labels, false, rng) : chosen;
}

// A starved processor or a slow disk hits the jobs of some workers. Anything else hits one job.
static Injected inject(const SourceRuns *sources, float *features, int8_t *labels, Rng *rng) {
    size_t width = sources->roles->columns->feature_count;
    double draw = sources->roles->runtime < 0 ? 1 : rng_uniform(rng);
    Injected kind = draw < 0.45 ? INJECTED_CPU : draw < 0.75 ? INJECTED_IO : INJECTED_OTHER;
    double reach = rng_uniform(rng);
    double share = kind == INJECTED_OTHER || reach < 0.15 ? 0
                   : reach < 0.9                          ? 0.05 + 0.7 * rng_uniform(rng)
                                                          : 1;
    int first = pick_job(sources, features, labels, kind != INJECTED_OTHER, rng);
    Severity severity = perturbation_draw_severity(rng);
    for (int job = 0; first >= 0 && job < sources->members->job_count; job++) {
        float *own = features + job * width;
        bool is_exposed =
            labels[job] != LABEL_LEFT_OUT && perturbation_computes(sources->roles, own);
        if (job == first || (is_exposed && rng_uniform(rng) < share)) {
            labels[job] = (int8_t)kind;
            if (kind == INJECTED_CPU) {
                perturbation_starve_cpu(sources->roles, &severity, own, rng);
            } else if (kind == INJECTED_IO) {
                perturbation_slow_io(sources->roles, &severity, own, rng);
            } else {
                perturbation_distort(sources->roles, sources->spreads + job * width, own, rng);
            }
        } else if (is_exposed && share > 0 && kind == INJECTED_IO) {
            perturbation_spill_io(sources->roles, &severity, own, rng);
        }
    }
    return first >= 0 ? kind : INJECTED_NONE;
}

// Mixing the jobs of several runs keeps a model from learning the few runs by heart.
static Injected make_copy(const SourceRuns *sources, int number, float *features, int8_t *labels,
                          Rng *rng) {
    size_t width = sources->roles->columns->feature_count;
    double mixing = rng_uniform(rng);
    RunNoise noise = perturbation_draw_noise(rng);
    for (int job = 0; job < sources->members->job_count; job++) {
        int member =
            rng_uniform(rng) < mixing ? rng_below(rng, sources->count) : number % sources->count;
        float *own = features + job * width;
        labels[job] = copy_job(sources, member, job, own, rng) ? CLASS_NORMAL : LABEL_LEFT_OUT;
        if (labels[job] == CLASS_NORMAL) {
            perturbation_jitter(sources->roles, sources->spreads + job * width, &noise, own, rng);
        }
    }
    return rng_below(rng, 5) < 3 || number == 1 ? inject(sources, features, labels, rng)
                                                : INJECTED_NONE;
}

static void add_copies(Subset *subset, const SourceRuns *sources, int count, RunCopies *copies,
                       Rng *rng) {
    SubsetRun member = *sources->members;
    for (int number = 0; number < count; number++) {
        int8_t *labels = subset->job_labels + subset->job_count;
        float *features =
            memory_new(member.job_count, sources->roles->columns->feature_count * sizeof(float));
        Injected kind = make_copy(sources, number, features, labels, rng);
        member.number = copies->count++;
        member.job_labels = labels;
        member.run = &copies->runs[member.number];
        copies->features[member.number] = features;
        copies->runs[member.number] = (WorkflowRun){.features = features, .label = kind};
        subset->job_count += member.job_count;
        subset->run_labels[subset->count] = (int8_t)kind;
        subset->members[subset->count++] = member;
    }
}

DataSplit augmentation_make(const Dataset *dataset, const DataSplit *sources, uint64_t seed,
                            RunCopies *copies) {
    size_t runs = 0;
    size_t jobs = 0;
    for (int w = 0; w < dataset->workflow_count; w++) {
        int job_count = dataset->workflows[w].dag->job_count;
        runs += count_copies(job_count, PART_TRAINING);
        jobs += (size_t)count_copies(job_count, PART_TRAINING) * job_count;
    }
    DataSplit split = split_with_room(runs, jobs);
    *copies = (RunCopies){memory_new(PART_COUNT * runs, sizeof(WorkflowRun)),
                          memory_new(PART_COUNT * runs, sizeof(float *)), 0};
    FeatureRoles roles = perturbation_roles(dataset->columns);
    for (int w = 0; w < dataset->workflow_count; w++) {
        Spread *spreads = fit_spreads(dataset, &sources->parts[PART_TRAINING], w);
        for (SplitPart part = 0; part < PART_COUNT; part++) {
            SourceRuns own = {.spreads = spreads, .roles = &roles};
            own.members = subset_workflow(&sources->parts[part], w, &own.count);
            Rng rng = rng_make(seed, (uint64_t)w * PART_COUNT + part);
            if (own.count > 0) {
                add_copies(&split.parts[part], &own, count_copies(own.members->job_count, part),
                           copies, &rng);
            }
        }
        free(spreads);
    }
    split.run_count = copies->count;
    return split;
}

void run_copies_free(RunCopies *copies) {
    for (int i = 0; i < copies->count; i++) {
        free(copies->features[i]);
    }
    free(copies->features);
    free(copies->runs);
}
