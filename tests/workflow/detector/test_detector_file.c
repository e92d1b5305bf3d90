// Files that earlier releases wrote must go on giving the same verdicts. Never regenerate them.
#include "model/workflow/detector/detector.h"
#include "tests/support/testing.h"

#include <stdlib.h>

#define FORMAT_1 WFHPS_SOURCE_DIR "/tests/workflow/detector/format_1/"

static double probability_of_fault(const char *model) {
    Error error;
    Detector *detector = detector_load(model, 1, &error);
    assert_ok(detector, &error);
    RunReader *reader = detector_run_reader(detector);
    NewRun run;
    assert_ok(run_reader_read(reader, FORMAT_1 "run.csv", &run, &error), &error);
    float *inputs = detector_encode(detector, run.dag, run.features);
    float *probabilities = detector_predict(detector, &(EncodedRun){run.dag, inputs}, 1);
    Verdict verdict = detector_verdict(detector, probabilities);
    free(probabilities);
    free(inputs);
    run_reader_free(reader);
    detector_free(detector);
    return verdict.probability;
}

TEST(format_1_gives_the_same_verdicts) {
    assert_close(probability_of_fault(FORMAT_1 "gcn.safetensors"), 0.72688, 1e-4);
    assert_close(probability_of_fault(FORMAT_1 "forest.safetensors"), 0.611111, 1e-4);
}

// The checksum cannot catch a file that is whole but makes no sense.
static void assert_refused_with(const char *key, const char *value, const char *reason) {
    Error error;
    ModelKind kind = {"workflow detector", 1};
    ModelFile *file = model_file_read(FORMAT_1 "gcn.safetensors", &kind, &error);
    assert_ok(file, &error);
    json_set(model_file_description(file), key, test_json(value));
    assert_ok(model_file_write(file, "model", &error), &error);
    model_file_free(file);
    assert_null(detector_load("model", 1, &error));
    assert_contains(error.message, reason);
}

TEST(a_description_that_contradicts_the_tensors_is_refused) {
    assert_refused_with("type", "'lstm'", "neither gcn nor forest");
    assert_refused_with("settings", "{'layers': 99}", "settings.layers");
    assert_refused_with("columns", "['runtime']", "scaler.");
    assert_refused_with("outputs", "['normal']", "fewer than two");
    assert_refused_with("outputs", "['normal', 'anomalous']", "network.0.output");
    assert_refused_with("workflows", "[]", "no workflows");
    assert_refused_with("workflows", "[{'name': 'w', 'dag': {'a': []}}]", "workflow.0.profile");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(format_1_gives_the_same_verdicts),
        scratch_test(a_description_that_contradicts_the_tensors_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
