#include "tests/workflow/detector/simulated_runs.h"

#include "tests/support/testing.h"

Dataset *test_dataset(const char *data) {
    Error error;
    cJSON *json = test_json(data);
    Dataset *dataset = dataset_load(json, true, &error);
    assert_ok(dataset, &error);
    cJSON_Delete(json);
    return dataset;
}

DetectorSettings test_settings(DetectorKind kind, const char *model) {
    Error error;
    DetectorSettings settings;
    cJSON *json = test_json(model);
    assert_ok(detector_settings_read(kind, json, (DataTraits){1, false}, &settings, &error),
              &error);
    cJSON_Delete(json);
    return settings;
}

Corpus *test_corpus(DetectorKind kind, const char *model) {
    Error error;
    DetectorSettings settings = test_settings(kind, model);
    Dataset *dataset = test_dataset(
        "{'simulate': {'jobs': 12, 'runs': 100, 'scope': 'run', 'faults': ['cpu_3', 'loss_5']}}");
    Corpus *corpus = corpus_open(dataset, &settings, 1, &error);
    assert_ok(corpus, &error);
    corpus_prepare(corpus, &settings);
    return corpus;
}
