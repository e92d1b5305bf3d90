#include "model/workflow/detector/corpus.h"

#include "common/base/rng.h"
#include "common/base/text.h"

#include <math.h>
#include <stdlib.h>

static const char *const binary_names[] = {"normal", "anomalous"};

static bool is_binary(const Corpus *corpus) {
    return corpus->detector->settings.task.classes == CLASSES_BINARY;
}

static int cause_count(const Corpus *corpus) {
    return corpus->dataset->unlabelled ? INJECTED_COUNT : corpus->dataset->class_count;
}

static const char *cause_name(const Corpus *corpus, int label) {
    return corpus->dataset->unlabelled ? injected_names[label]
                                       : corpus->dataset->class_names[label];
}

// The classes that are scored, which may be fewer than the detector's outputs.
static int class_count(const Corpus *corpus) {
    return is_binary(corpus) ? 2 : cause_count(corpus);
}

static int scored_class(const Corpus *corpus, int label) {
    return is_binary(corpus) && label > CLASS_NORMAL ? 1 : label;
}

static const int8_t *part_labels(const Corpus *corpus, SplitPart part, size_t *count) {
    return subset_labels(&corpus->split.parts[part], corpus->detector->settings.task.level, count);
}

// Fills the share of each scored class.
static void class_shares(const Corpus *corpus, SplitPart part, double *shares) {
    size_t count;
    const int8_t *labels = part_labels(corpus, part, &count);
    double counts[DATASET_MAX_CLASSES] = {0};
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        if (labels[i] != LABEL_LEFT_OUT) {
            counts[scored_class(corpus, labels[i])]++;
            total++;
        }
    }
    for (int c = 0; c < class_count(corpus); c++) {
        shares[c] = total > 0 ? counts[c] / total : 0;
    }
}

static bool refuse_split(const Corpus *corpus, Error *error) {
    const Dataset *dataset = corpus->dataset;
    if (corpus->detector->settings.task.split == SPLIT_BY_GROUP) {
        return error_usage(
            error,
            "model.split: too few groups to split into training, validation and "
            "test: it takes 3 with normal runs%s, and the %s fall into %d; data.group "
            "can name the groups",
            dataset->unlabelled ? "" : " and 3 with faulty ones", dataset->description,
            dataset->group_count);
    }
    return error_usage(error,
                       "data: too few runs to split into training, validation and test: a workflow "
                       "needs at least %s (the data holds %s)",
                       dataset->unlabelled ? "4"
                                           : "3 normal runs, and 3 with the same kind of fault",
                       dataset->description);
}

static bool check_parts(const Corpus *corpus, Error *error) {
    enum { MIN_UNLABELLED_RUNS = 4 };
    const Dataset *dataset = corpus->dataset;
    bool enough = true;
    for (int w = 0; dataset->unlabelled && w < dataset->workflow_count; w++) {
        enough = enough && dataset->workflows[w].run_count >= MIN_UNLABELLED_RUNS;
    }
    for (SplitPart part = 0; enough && part < PART_COUNT; part++) {
        double shares[DATASET_MAX_CLASSES] = {0};
        class_shares(corpus, part, shares);
        enough = shares[CLASS_NORMAL] > 0 && shares[CLASS_NORMAL] < 1;
    }
    return enough || refuse_split(corpus, error);
}

// The detector owns copies of the columns and DAGs, as one that was read from a file does.
static bool describe_data(Detector *detector, const Dataset *dataset, Error *error) {
    cJSON *json = columns_to_json(dataset->columns);
    detector->columns = columns_from_json(json, error);
    cJSON_Delete(json);
    for (int w = 0; w < dataset->workflow_count; w++) {
        json = dag_to_json(dataset->workflows[w].dag);
        Dag *dag = dag_from_json(json, error);
        cJSON_Delete(json);
        if (dag == NULL) {
            return false;
        }
        detector_add_workflow(detector, dataset->workflows[w].name, dag, true);
    }
    detector->unlabelled = dataset->unlabelled;
    if (detector->columns != NULL) {
        detector->columns->staging_is_optional = dataset->columns->staging_is_optional;
    }
    return detector->columns != NULL;
}

// `start` holds the data set, the seed and whether it is a fold.
static Corpus *open_split(const Corpus *start, const DetectorSettings *settings, int fold,
                          int fold_count, Error *error) {
    Corpus *corpus = memory_copy(start, 1, sizeof *corpus);
    const Dataset *dataset = corpus->dataset;
    corpus->split =
        split_make_fold(dataset, settings->task.split, corpus->split_seed, fold, fold_count);
    if (dataset->unlabelled) {
        corpus->sources = corpus->split;
        corpus->split =
            augmentation_make(dataset, &corpus->sources,
                              rng_derive(corpus->split_seed, (uint64_t)fold), &corpus->copies);
    }
    corpus->inputs = memory_new(corpus->split.run_count, sizeof(float *));
    corpus->detector = memory_new(1, sizeof(Detector));
    corpus->detector->settings = *settings;
    if (!check_parts(corpus, error) || !describe_data(corpus->detector, dataset, error)) {
        corpus_close(corpus);
        return NULL;
    }
    return corpus;
}

Corpus *corpus_open(Dataset *dataset, const DetectorSettings *settings, uint64_t split_seed,
                    Error *error) {
    // Its stand-in for validation runs is the first of two folds, which is the likeliest to be
    // full.
    return open_split(&(Corpus){.dataset = dataset, .split_seed = split_seed}, settings, FOLD_WHOLE,
                      settings->task.folds > 1 ? 2 : 1, error);
}

Corpus *corpus_open_fold(const Corpus *whole, int fold, int fold_count, Error *error) {
    Corpus start = {.dataset = whole->dataset, .split_seed = whole->split_seed, .is_fold = true};
    return open_split(&start, &whole->detector->settings, fold, fold_count, error);
}

static void drop_inputs(Corpus *corpus) {
    for (int r = 0; r < corpus->split.run_count; r++) {
        free(corpus->inputs[r]);
        corpus->inputs[r] = NULL;
    }
}

void corpus_close(Corpus *corpus) {
    if (corpus->is_shared) {
        detector_clear_classifier(corpus->detector);
        free(corpus->detector);
        free(corpus);
        return;
    }
    drop_inputs(corpus);
    free(corpus->inputs);
    detector_free(corpus->detector);
    split_free(&corpus->split);
    split_free(&corpus->sources);
    run_copies_free(&corpus->copies);
    if (!corpus->is_fold) {
        dataset_free(corpus->dataset);
    }
    free(corpus);
}

static void fit_encoding(Corpus *corpus) {
    Detector *detector = corpus->detector;
    const Subset *training = &corpus->split.parts[PART_TRAINING];
    drop_inputs(corpus);
    detector->scaler = scaler_fit(&detector->settings.features, detector->columns, training);
    if (detector->unlabelled) {
        // Injected faults leave the timestamps alone, and jobs are compared with the real runs.
        for (int q = 0; q < detector->scaler.quantities.count; q++) {
            detector->scaler.scales[q] *= !detector->scaler.quantities.is_time[q];
        }
        training = &corpus->sources.parts[PART_TRAINING];
    }
    for (int w = 0; w < detector->workflow_count; w++) {
        int count;
        const SubsetRun *members = subset_workflow(training, w, &count);
        KnownWorkflow *workflow = &detector->workflows[w];
        free(workflow->profile);
        workflow->profile =
            scaler_fit_profile(&detector->scaler, members, count, workflow->dag->job_count);
    }
    corpus->encoded = true;
}

void corpus_prepare(Corpus *corpus, const DetectorSettings *settings) {
    Detector *detector = corpus->detector;
    detector_clear_classifier(detector);
    detector->settings = *settings;
    for (int w = 0; detector->unlabelled && w < detector->workflow_count; w++) {
        detector->workflows[w].normal_odds = 1;
    }
    bool causes = detector_knows_causes(detector);
    detector->output_count = causes ? cause_count(corpus) : 2;
    for (int c = 0; c < detector->output_count; c++) {
        detector->outputs[c] = text_copy(causes ? cause_name(corpus, c) : binary_names[c]);
    }
    if (!corpus->encoded ||
        !feature_settings_equal(&detector->scaler.settings, &settings->features)) {
        fit_encoding(corpus);
    }
}

const float *corpus_inputs(Corpus *corpus, const SubsetRun *member) {
    float **inputs = &corpus->inputs[member->number];
    if (*inputs == NULL) {
        *inputs = detector_encode(corpus->detector, member->workflow, member->run->features);
    }
    return *inputs;
}

Corpus *corpus_share(Corpus *corpus) {
    // Encoded now, so that the threads only read them.
    for (SplitPart part = 0; part < PART_COUNT; part++) {
        for (int m = 0; m < corpus->split.parts[part].count; m++) {
            corpus_inputs(corpus, &corpus->split.parts[part].members[m]);
        }
    }
    detector_clear_classifier(corpus->detector);
    Corpus *shared = memory_copy(corpus, 1, sizeof *corpus);
    shared->detector = memory_copy(corpus->detector, 1, sizeof(Detector));
    shared->is_shared = true;
    return shared;
}

int *corpus_targets(const Corpus *corpus) {
    size_t count;
    const int8_t *labels = part_labels(corpus, PART_TRAINING, &count);
    bool causes = detector_knows_causes(corpus->detector);
    int *targets = memory_new(count, sizeof *targets);
    for (size_t i = 0; i < count; i++) {
        targets[i] = causes ? labels[i] : scored_class(corpus, labels[i]);
    }
    return targets;
}

static double class_weight(ClassWeights rule, double share) {
    switch (rule) {
    case WEIGHTS_PAPER:
        return 1 - share;
    case WEIGHTS_SQRT:
        return 1 / sqrt(share);
    case WEIGHTS_BALANCED:
        return 1 / share;
    default:
        return 1;
    }
}

void corpus_class_weights(const Corpus *corpus, float *weights) {
    double shares[DATASET_MAX_CLASSES] = {0};
    class_shares(corpus, PART_TRAINING, shares);
    ClassWeights rule = corpus->detector->settings.task.class_weights;
    for (int output = 0; output < corpus->detector->output_count; output++) {
        double share = shares[scored_class(corpus, output)];
        weights[output] = share > 0 ? (float)class_weight(rule, share) : 1;
    }
}

// `width` probabilities for each case, where the scored classes are that many or else binary.
static void score(const Corpus *corpus, SplitPart part, const float *probabilities, int width,
                  Metrics *metrics, Assessment *assessment) {
    size_t count;
    const int8_t *labels = part_labels(corpus, part, &count);
    int classes = class_count(corpus);
    int8_t *truth = memory_new(count, sizeof *truth);
    float *merged = memory_new(count * classes, sizeof *merged);
    for (size_t i = 0; i < count; i++) {
        truth[i] = (int8_t)scored_class(corpus, labels[i]);
        for (int output = 0; output < width; output++) {
            merged[i * classes + scored_class(corpus, output)] += probabilities[i * width + output];
        }
    }
    Predictions predictions = {merged, truth, count, classes};
    scores_classify(&predictions, metrics);
    if (assessment != NULL) {
        assessment->class_count = classes;
        for (int c = 0; c < classes; c++) {
            assessment->class_names[c] =
                is_binary(corpus) ? binary_names[c] : cause_name(corpus, c);
        }
        scores_confuse(&predictions, assessment->confusion);
    }
    free(truth);
    free(merged);
}

void corpus_score(const Corpus *corpus, SplitPart part, const float *probabilities,
                  Metrics *metrics, Assessment *assessment) {
    score(corpus, part, probabilities, corpus->detector->output_count, metrics, assessment);
}

void corpus_assess(Corpus *corpus, SplitPart part, Metrics *metrics, Assessment *assessment) {
    const Subset *subset = &corpus->split.parts[part];
    EncodedRun *runs = memory_new(subset->count, sizeof *runs);
    for (int m = 0; m < subset->count; m++) {
        const SubsetRun *member = &subset->members[m];
        runs[m] = (EncodedRun){member->workflow, corpus_inputs(corpus, member)};
    }
    float *probabilities = detector_predict(corpus->detector, runs, subset->count);
    corpus_score(corpus, part, probabilities, metrics, assessment);
    free(probabilities);
    free(runs);
}

void corpus_baseline(const Corpus *corpus, SplitPart part, Metrics *metrics) {
    double shares[DATASET_MAX_CLASSES] = {0};
    class_shares(corpus, PART_TRAINING, shares);
    size_t count;
    part_labels(corpus, part, &count);
    int classes = class_count(corpus);
    float *probabilities = memory_new(count * classes, sizeof *probabilities);
    for (size_t i = 0; i < count * classes; i++) {
        probabilities[i] = (float)shares[i % classes];
    }
    score(corpus, part, probabilities, classes, metrics, NULL);
    free(probabilities);
}
