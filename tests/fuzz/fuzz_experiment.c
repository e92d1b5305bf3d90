// An experiment that loads must survive being saved and restored, and its space must be usable.
#include "tests/fuzz/harness.h"

#include "common/base/json.h"
#include "common/experiment/experiment.h"
#include "model/registry/registry.h"

#include <stdlib.h>

static void use_space(const Experiment *experiment) {
    double config[SPACE_MAX_PARAMETERS];
    double read_back[SPACE_MAX_PARAMETERS];
    Rng rng = rng_make(1, 0);
    space_sample(&experiment->space, &rng, config);
    cJSON *parameters = space_to_json(&experiment->space, config);
    Error error;
    harness_require(space_from_json(&experiment->space, parameters, read_back, &error));
    harness_require(space_equal(&experiment->space, config, read_back));
    cJSON_Delete(experiment_trial_settings(experiment, parameters));
    cJSON_Delete(parameters);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Error error = {0};
    Experiment *experiment = experiment_load(harness_file(bytes, size), NULL, model_types, &error);
    if (!experiment) {
        harness_require_message(&error);
        return 0;
    }
    use_space(experiment);
    char *saved = experiment_save(experiment);
    Experiment *restored = experiment_restore(saved, model_types, &error);
    harness_require(restored);
    cJSON *before = experiment_identity(experiment);
    cJSON *after = experiment_identity(restored);
    harness_require(json_equal(before, after));
    cJSON_Delete(before);
    cJSON_Delete(after);
    experiment_free(restored);
    free(saved);
    experiment_free(experiment);
    return 0;
}
