// A detector in a model file. docs/detector.md describes the contents.
#include "model/workflow/detector/detector.h"

#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>

static const ModelKind detector_kind = {"workflow detector", 2};

enum { SPREAD_FLOATS = sizeof(Spread) / sizeof(float) };

typedef struct {
    char text[80];
} TensorName;

static TensorName tensor_name(const char *owner, int index, const char *part) {
    TensorName name;
    snprintf(name.text, sizeof name.text, "%s.%d.%s", owner, index, part);
    return name;
}

static void save_scaler(const Scaler *scaler, ModelFile *file) {
    int count = scaler->quantities.count;
    json_set(model_file_description(file), "quantities",
             cJSON_CreateStringArray(scaler->quantities.names, count));
    model_file_add(file, "scaler.offsets", TENSOR_FLOAT, count, 1, scaler->offsets);
    model_file_add(file, "scaler.scales", TENSOR_FLOAT, count, 1, scaler->scales);
    model_file_add(file, "scaler.compared", TENSOR_INT32, scaler->compared_count, 1,
                   scaler->compared);
}

static bool load_scaler(Detector *detector, const ModelFile *file, Error *error) {
    const FeatureSettings *settings = &detector->settings.features;
    Scaler *scaler = &detector->scaler;
    scaler->settings = *settings;
    scaler->quantities = quantities_make(detector->columns, settings->derived_features);
    size_t count = scaler->quantities.count;
    size_t compared_count = model_file_rows(file, "scaler.compared");
    const float *offsets = model_file_get(file, "scaler.offsets", TENSOR_FLOAT, count, 1, error);
    const float *scales = model_file_get(file, "scaler.scales", TENSOR_FLOAT, count, 1, error);
    const int32_t *compared =
        model_file_get(file, "scaler.compared", TENSOR_INT32, compared_count, 1, error);
    if (offsets == NULL || scales == NULL || compared == NULL) {
        return false;
    }
    memcpy(scaler->offsets, offsets, count * sizeof *offsets);
    memcpy(scaler->scales, scales, count * sizeof *scales);
    for (size_t c = 0; c < compared_count; c++) {
        if (c >= count || (size_t)compared[c] >= count) {
            return error_fail(error, "scaler.compared is out of range");
        }
        scaler->compared[scaler->compared_count++] = compared[c];
    }
    return true;
}

static void save_workflows(const Detector *detector, ModelFile *file) {
    cJSON *list = cJSON_AddArrayToObject(model_file_description(file), "workflows");
    for (int w = 0; w < detector->workflow_count; w++) {
        const KnownWorkflow *workflow = &detector->workflows[w];
        cJSON *entry = cJSON_CreateObject();
        cJSON_AddStringToObject(entry, "name", workflow->name);
        cJSON_AddNumberToObject(entry, "normal_odds", workflow->normal_odds);
        json_set(entry, "dag", dag_to_json(workflow->dag));
        cJSON_AddItemToArray(list, entry);
        size_t spreads = (size_t)workflow->dag->job_count * detector->scaler.compared_count;
        model_file_add(file, tensor_name("workflow", w, "profile").text, TENSOR_FLOAT, spreads,
                       SPREAD_FLOATS, workflow->profile);
    }
}

static bool load_workflow(Detector *detector, const ModelFile *file, const cJSON *entry,
                          Error *error) {
    const char *name = cJSON_GetStringValue(json_get(entry, "name"));
    if (name == NULL || json_get(entry, "dag") == NULL) {
        return error_fail(error, "a workflow lacks its name or DAG");
    }
    Dag *dag = dag_from_json(json_get(entry, "dag"), error);
    if (dag == NULL) {
        return false;
    }
    TensorName tensor = tensor_name("workflow", detector->workflow_count, "profile");
    size_t spreads = (size_t)dag->job_count * detector->scaler.compared_count;
    KnownWorkflow *workflow = detector_add_workflow(detector, name, dag, true);
    const cJSON *odds = json_get(entry, "normal_odds");
    workflow->normal_odds = odds != NULL ? cJSON_GetNumberValue(odds) : 1;
    if (!(workflow->normal_odds >= 1 && workflow->normal_odds <= 1e30)) {
        return error_fail(error, "a workflow's normal_odds are out of range");
    }
    const void *profile =
        model_file_get(file, tensor.text, TENSOR_FLOAT, spreads, SPREAD_FLOATS, error);
    if (profile == NULL) {
        return false;
    }
    workflow->profile = memory_copy(profile, spreads, sizeof(Spread));
    return true;
}

static bool load_workflows(Detector *detector, const ModelFile *file, Error *error) {
    const cJSON *entry;
    const cJSON *list = json_get(model_file_description(file), "workflows");
    cJSON_ArrayForEach(entry, list) {
        if (!load_workflow(detector, file, entry, error)) {
            return false;
        }
    }
    return detector->workflow_count > 0 || error_fail(error, "it has no workflows");
}

static void save_network(const Gcn *network, int index, ModelFile *file) {
    float *weights = memory_new(gcn_weight_count(network), sizeof *weights);
    gcn_get_weights(network, weights);
    int count;
    const GcnTensor *tensors = gcn_tensors(network, &count);
    for (const GcnTensor *tensor = tensors; tensor < tensors + count; tensor++) {
        model_file_add(file, tensor_name("network", index, tensor->name).text, TENSOR_FLOAT,
                       tensor->rows, tensor->columns, weights + tensor->offset);
    }
    free(weights);
}

static bool load_network(Gcn *network, int index, const ModelFile *file, Error *error) {
    float *weights = memory_new(gcn_weight_count(network), sizeof *weights);
    int count;
    const GcnTensor *tensors = gcn_tensors(network, &count);
    bool ok = true;
    for (const GcnTensor *tensor = tensors; ok && tensor < tensors + count; tensor++) {
        const float *values = model_file_get(file, tensor_name("network", index, tensor->name).text,
                                             TENSOR_FLOAT, tensor->rows, tensor->columns, error);
        ok = values != NULL;
        if (ok) {
            memcpy(weights + tensor->offset, values,
                   (size_t)tensor->rows * tensor->columns * sizeof *values);
        }
    }
    gcn_set_weights(network, weights);
    free(weights);
    return ok;
}

static bool load_classifier(Detector *detector, const ModelFile *file, int threads, Error *error) {
    const DetectorSettings *settings = &detector->settings;
    if (settings->kind == DETECTOR_FOREST) {
        ForestShape shape = detector_forest_shape(detector);
        detector->forest = forest_classifier_load(file, &shape, settings->forest.trees, error);
        return detector->forest != NULL;
    }
    for (int n = 0; n < settings->network.ensemble; n++) {
        if (!detector_add_network(detector, 0, threads, error) ||
            !load_network(detector->networks[n], n, file, error)) {
            return false;
        }
    }
    return true;
}

static bool load_outputs(Detector *detector, const cJSON *names, Error *error) {
    const cJSON *name;
    cJSON_ArrayForEach(name, names) {
        if (!cJSON_IsString(name) || detector->output_count == DATASET_MAX_CLASSES) {
            return error_fail(error, "its outputs are not a short list of names");
        }
        detector->outputs[detector->output_count++] = text_copy(name->valuestring);
    }
    return detector->output_count >= 2 || error_fail(error, "it has fewer than two outputs");
}

static bool load_settings(DetectorSettings *settings, const cJSON *description, Error *error) {
    const char *type = cJSON_GetStringValue(json_get(description, "type"));
    int kind = type != NULL ? text_find(detector_kind_names, type) : -1;
    if (kind < 0) {
        return error_fail(error, "its type is neither gcn nor forest");
    }
    *settings = (DetectorSettings){
        .kind = (DetectorKind)kind,
        .network = {.hidden_size = 1, .layers = 1, .ensemble = 1},
        .forest = {.trees = 1},
    };
    return settings_read(detector_settings_table(settings->kind), json_get(description, "settings"),
                         "settings", settings, error);
}

static bool load_columns(Detector *detector, const cJSON *description, Error *error) {
    detector->columns = columns_from_json(json_get(description, "columns"), error);
    if (detector->columns != NULL) {
        detector->columns->staging_is_optional =
            cJSON_IsTrue(json_get(description, "staging_is_optional"));
    }
    return detector->columns != NULL;
}

bool detector_save(const Detector *detector, const char *path, Error *error) {
    const DetectorSettings *settings = &detector->settings;
    ModelFile *file = model_file_new(&detector_kind);
    cJSON *description = model_file_description(file);
    cJSON_AddStringToObject(description, "type", detector_kind_names[settings->kind]);
    json_set(description, "settings",
             settings_write(detector_settings_table(settings->kind), settings));
    json_set(description, "columns", columns_to_json(detector->columns));
    cJSON_AddBoolToObject(description, "staging_is_optional",
                          detector->columns->staging_is_optional);
    cJSON_AddBoolToObject(description, "unlabelled", detector->unlabelled);
    json_set(
        description, "outputs",
        cJSON_CreateStringArray((const char *const *)detector->outputs, detector->output_count));
    save_scaler(&detector->scaler, file);
    save_workflows(detector, file);
    for (int n = 0; n < detector->network_count; n++) {
        save_network(detector->networks[n], n, file);
    }
    if (detector->forest != NULL) {
        forest_classifier_save(detector->forest, file);
    }
    bool ok = model_file_write(file, path, error);
    model_file_free(file);
    return ok;
}

Detector *detector_load(const char *path, int threads, Error *error) {
    ModelFile *file = model_file_read(path, &detector_kind, error);
    if (file == NULL) {
        return NULL;
    }
    const cJSON *description = model_file_description(file);
    Detector *detector = memory_new(1, sizeof *detector);
    detector->unlabelled = cJSON_IsTrue(json_get(description, "unlabelled"));
    if (!load_settings(&detector->settings, description, error) ||
        !load_columns(detector, description, error) ||
        !load_outputs(detector, json_get(description, "outputs"), error) ||
        !load_scaler(detector, file, error) || !load_workflows(detector, file, error) ||
        !load_classifier(detector, file, threads, error)) {
        error_prepend(error, "%s: damaged", path);
        error->kind = ERROR_FAILURE;
        detector_free(detector);
        detector = NULL;
    }
    model_file_free(file);
    return detector;
}
