#include "model/workflow/detector/model_types.h"

#include "common/experiment/experiment.h"
#include "model/gpu/attach.h"
#include "model/workflow/detector/training.h"

#include <stdio.h>

static bool read_fixed_settings(const Experiment *experiment, int workflow_count,
                                DetectorSettings *settings, Error *error) {
    DetectorKind kind = experiment->type == &gcn_model ? DETECTOR_GCN : DETECTOR_FOREST;
    cJSON *json = experiment_trial_settings(experiment, NULL);
    bool ok = detector_settings_read(kind, json, workflow_count, settings, error);
    cJSON_Delete(json);
    return ok;
}

static bool validate(const Experiment *experiment, Error *error) {
    DetectorSettings settings;
    return read_fixed_settings(experiment, 1, &settings, error) &&
           (settings.training.device == DEVICE_CPU || gpu_check_build(error) ||
            error_context(error, "model.device")) &&
           dataset_validate(experiment->data, error);
}

static void *open_corpus(const Experiment *experiment, bool quiet, DataSummary *summary,
                         Error *error) {
    DetectorSettings settings;
    if (!read_fixed_settings(experiment, 1, &settings, error)) {
        return NULL;
    }
    Dataset *dataset = dataset_load(experiment->data, quiet, error);
    Corpus *corpus = dataset ? corpus_open(dataset, &settings, experiment->seed, error) : NULL;
    if (corpus != NULL) {
        summary->fingerprint = dataset->fingerprint;
        snprintf(summary->description, sizeof summary->description, "%s", dataset->description);
        corpus_baseline(corpus, PART_VALIDATION, &summary->baseline);
    }
    return corpus;
}

static int count_epochs(const cJSON *json) {
    DetectorSettings settings;
    Error ignored; // the evaluation reports it
    return detector_settings_read(DETECTOR_GCN, json, 1, &settings, &ignored)
               ? settings.training.epochs
               : 1;
}

static bool evaluate(void *model, const Evaluation *evaluation, Metrics *result, Error *error) {
    Corpus *corpus = model;
    DetectorSettings settings;
    if (!detector_settings_read(corpus->detector->settings.kind, evaluation->settings,
                                corpus->dataset->workflow_count, &settings, error)) {
        return false;
    }
    corpus_prepare(corpus, &settings);
    if (settings.kind == DETECTOR_GCN) {
        return train_networks(&corpus, 1, evaluation, result, error);
    }
    train_forest(corpus, evaluation, result);
    return true;
}

static bool train(void *model, const Evaluation *evaluation, const char *path,
                  Assessment *assessment, Error *error) {
    Corpus *corpus = model;
    *assessment = (Assessment){0};
    if (!evaluate(corpus, evaluation, &assessment->validation, error)) {
        return false;
    }
    corpus_assess(corpus, PART_TEST, &assessment->test, assessment);
    corpus_baseline(corpus, PART_TEST, &assessment->baseline);
    return path == NULL || detector_save(corpus->detector, path, error);
}

static void *share_corpus(void *model, const cJSON *json) {
    Corpus *corpus = model;
    DetectorSettings settings;
    Error ignored; // the evaluation reports it
    if (!detector_settings_read(DETECTOR_GCN, json, corpus->dataset->workflow_count, &settings,
                                &ignored) ||
        settings.training.device != DEVICE_CPU) {
        return NULL;
    }
    corpus_prepare(corpus, &settings);
    return corpus_share(corpus);
}

static void close_corpus(void *model) {
    corpus_close(model);
}

const ModelType gcn_model = {
    .name = "gcn",
    .settings = gcn_settings,
    .data = dataset_settings,
    .metrics = classification_metrics,
    .validate = validate,
    .open = open_corpus,
    .count_steps = count_epochs,
    .evaluate = evaluate,
    .train = train,
    .share = share_corpus,
    .close = close_corpus,
};

const ModelType forest_model = {
    .name = "forest",
    .settings = forest_settings,
    .data = dataset_settings,
    .metrics = classification_metrics,
    .validate = validate,
    .open = open_corpus,
    .evaluate = evaluate,
    .train = train,
    .close = close_corpus,
};
