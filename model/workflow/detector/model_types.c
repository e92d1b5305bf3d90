#include "model/workflow/detector/model_types.h"

#include "common/base/hash.h"
#include "common/experiment/experiment.h"
#include "model/gpu/attach.h"
#include "model/workflow/detector/cross_validation.h"

#include <stdio.h>

static bool read_fixed_settings(const Experiment *experiment, DetectorSettings *settings,
                                Error *error) {
    DetectorKind kind = experiment->type == &gcn_model ? DETECTOR_GCN : DETECTOR_FOREST;
    cJSON *json = experiment_trial_settings(experiment, NULL);
    DataTraits data = {1, dataset_is_unlabelled(experiment->data)};
    bool ok = detector_settings_read(kind, json, data, settings, error);
    cJSON_Delete(json);
    return ok;
}

static bool validate(const Experiment *experiment, Error *error) {
    DetectorSettings settings;
    return read_fixed_settings(experiment, &settings, error) &&
           (settings.training.device == DEVICE_CPU || gpu_check_build(error) ||
            error_context(error, "model.device")) &&
           dataset_validate(experiment->data, error);
}

// Groups come from paths and times, which the data's own fingerprint leaves out.
static uint64_t fingerprint_of(const Dataset *dataset, SplitUnit unit) {
    uint64_t hash = dataset->fingerprint;
    for (int w = 0; split_unit(dataset, unit) == SPLIT_BY_GROUP && w < dataset->workflow_count;
         w++) {
        for (int r = 0; r < dataset->workflows[w].run_count; r++) {
            hash = hash_bytes(hash, &dataset->workflows[w].runs[r].group, sizeof(int));
        }
    }
    return hash;
}

static void *open_data(const Experiment *experiment, bool quiet, DataSummary *summary,
                       Error *error) {
    DetectorSettings settings;
    if (!read_fixed_settings(experiment, &settings, error)) {
        return NULL;
    }
    Dataset *dataset = dataset_load(experiment->data, quiet, error);
    CrossValidation *validation =
        dataset ? cross_validation_open(dataset, &settings, experiment->seed, quiet, error) : NULL;
    if (validation != NULL) {
        summary->fingerprint = fingerprint_of(dataset, settings.task.split);
        snprintf(summary->description, sizeof summary->description, "%s", dataset->description);
        summary->baseline = cross_validation_baseline(validation);
    }
    return validation;
}

static bool read_trial_settings(const CrossValidation *validation, const cJSON *json,
                                DetectorSettings *settings, Error *error) {
    const Corpus *corpus = validation->whole;
    DataTraits data = {corpus->dataset->workflow_count, corpus->dataset->unlabelled};
    return detector_settings_read(corpus->detector->settings.kind, json, data, settings, error);
}

static int count_epochs(const Experiment *experiment, const cJSON *json) {
    DetectorSettings settings;
    DataTraits data = {1, dataset_is_unlabelled(experiment->data)};
    Error ignored; // the evaluation reports it
    return detector_settings_read(DETECTOR_GCN, json, data, &settings, &ignored)
               ? settings.training.epochs
               : 1;
}

static bool evaluate(void *model, const Evaluation *evaluation, Metrics *result, Error *error) {
    DetectorSettings settings;
    return read_trial_settings(model, evaluation->settings, &settings, error) &&
           cross_validation_evaluate(model, &settings, evaluation, result, error);
}

static bool train(void *model, const Evaluation *evaluation, const char *path,
                  Assessment *assessment, Error *error) {
    CrossValidation *validation = model;
    Corpus *corpus = validation->whole;
    *assessment =
        (Assessment){.injected = corpus->dataset->unlabelled || corpus->dataset->injected};
    if (!evaluate(validation, evaluation, &assessment->validation, error) ||
        !cross_validation_finish(validation, evaluation, error)) {
        return false;
    }
    corpus_assess(corpus, PART_TEST, &assessment->test, assessment);
    corpus_baseline(corpus, PART_TEST, &assessment->baseline);
    return path == NULL || detector_save(corpus->detector, path, error);
}

static void *share_data(void *model, const cJSON *json) {
    DetectorSettings settings;
    Error ignored; // the evaluation reports it
    return read_trial_settings(model, json, &settings, &ignored)
               ? cross_validation_share(model, &settings)
               : NULL;
}

static void close_data(void *model) {
    cross_validation_close(model);
}

const ModelType gcn_model = {
    .name = "gcn",
    .settings = gcn_settings,
    .data = dataset_settings,
    .metrics = classification_metrics,
    .saves_checkpoints = true,
    .validate = validate,
    .open = open_data,
    .count_steps = count_epochs,
    .evaluate = evaluate,
    .train = train,
    .share = share_data,
    .close = close_data,
};

const ModelType forest_model = {
    .name = "forest",
    .settings = forest_settings,
    .data = dataset_settings,
    .metrics = classification_metrics,
    .validate = validate,
    .open = open_data,
    .evaluate = evaluate,
    .train = train,
    .close = close_data,
};
