#include "model/workflow/detector/corpus.h"

#include "common/base/text.h"

#include <math.h>
#include <stdlib.h>

static const char *const binary_names[] = {"normal", "anomalous"};

static bool is_binary(const Corpus *corpus) {
    return corpus->detector->settings.task.classes == CLASSES_BINARY;
}

// The classes that are scored, which may be fewer than the detector's outputs.
static int class_count(const Corpus *corpus) {
    return is_binary(corpus) ? 2 : corpus->dataset->class_count;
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

static bool check_parts(const Corpus *corpus, Error *error) {
    for (SplitPart part = 0; part < PART_COUNT; part++) {
        double shares[DATASET_MAX_CLASSES] = {0};
        class_shares(corpus, part, shares);
        if (shares[CLASS_NORMAL] == 0 || shares[CLASS_NORMAL] == 1) {
            return error_usage(error,
                               "data: too few runs to split into training, validation and test: a "
                               "workflow needs at least 3 normal runs, and 3 with the same kind of "
                               "fault (the data holds %s)",
                               corpus->dataset->description);
        }
    }
    return true;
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
    return detector->columns != NULL;
}

Corpus *corpus_open(Dataset *dataset, const DetectorSettings *settings, uint64_t split_seed,
                    Error *error) {
    Corpus *corpus = memory_new(1, sizeof *corpus);
    corpus->dataset = dataset;
    corpus->split = split_make(dataset, settings->task.split, split_seed);
    corpus->inputs = memory_new(corpus->split.run_count, sizeof(float *));
    corpus->detector = memory_new(1, sizeof(Detector));
    corpus->detector->settings = *settings;
    if (!check_parts(corpus, error) || !describe_data(corpus->detector, dataset, error)) {
        corpus_close(corpus);
        return NULL;
    }
    return corpus;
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
    dataset_free(corpus->dataset);
    free(corpus);
}

static void fit_encoding(Corpus *corpus) {
    Detector *detector = corpus->detector;
    const Subset *training = &corpus->split.parts[PART_TRAINING];
    drop_inputs(corpus);
    detector->scaler = scaler_fit(&detector->settings.features, detector->columns, training);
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
    bool causes = detector_knows_causes(detector);
    detector->output_count = causes ? corpus->dataset->class_count : 2;
    for (int c = 0; c < detector->output_count; c++) {
        detector->outputs[c] =
            text_copy(causes ? corpus->dataset->class_names[c] : binary_names[c]);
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
                is_binary(corpus) ? binary_names[c] : corpus->dataset->class_names[c];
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
