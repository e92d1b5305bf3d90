// A detector that loads must be able to judge a run of each of its workflows.
#include "tests/fuzz/harness.h"

#include "model/workflow/detector/detector.h"

#include <stdlib.h>

static void judge(Detector *detector, int workflow) {
    float *features = memory_new(detector->workflows[workflow].dag->job_count,
                                 detector->columns->feature_count * sizeof(float));
    float *inputs = detector_encode(detector, workflow, features);
    float *probabilities = detector_predict(detector, &(EncodedRun){workflow, inputs}, 1);
    Verdict verdict = detector_verdict(detector, probabilities);
    harness_require(verdict.fault > 0 && verdict.fault < detector->output_count);
    free(probabilities);
    free(inputs);
    free(features);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Error error = {0};
    Detector *detector = detector_load(harness_model_file(bytes, size), 1, &error);
    if (!detector) {
        harness_require_message(&error);
    }
    for (int workflow = 0; detector && workflow < detector->workflow_count; workflow++) {
        judge(detector, workflow);
    }
    detector_free(detector);
    return 0;
}
