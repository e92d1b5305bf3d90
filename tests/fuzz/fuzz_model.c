// A detector that loads must be able to judge a run of each of its workflows.
#include "tests/fuzz/harness.h"

#include "model/detector/detector.h"

#include <stdlib.h>
#include <string.h>

// Any insertion would break the header's length, so this mends it, except in files that start with
// an odd byte, which real ones never do.
static void mend_length(char *bytes, size_t size) {
    static const char tensor_key[] = "data_offsets";
    uint64_t length;
    char *key =
        size > sizeof length && bytes[0] % 2 == 0
            ? memmem(bytes + sizeof length, size - sizeof length, tensor_key, strlen(tensor_key))
            : NULL;
    char *end = key ? memmem(key, bytes + size - key, "}}", 2) : NULL;
    if (end) {
        end += 2;
        while (end < bytes + size && *end == ' ') {
            end++;
        }
        length = (uint64_t)(end - bytes) - sizeof length;
        memcpy(bytes, &length, sizeof length);
    }
}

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
    char *mended = memory_copy(bytes, size, 1);
    mend_length(mended, size);
    Error error = {0};
    Detector *detector = detector_load(harness_file(mended, size), 1, &error);
    if (!detector) {
        harness_require_message(&error);
    }
    for (int workflow = 0; detector && workflow < detector->workflow_count; workflow++) {
        judge(detector, workflow);
    }
    detector_free(detector);
    free(mended);
    return 0;
}
