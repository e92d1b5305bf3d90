#include "common/base/json.h"
#include "tests/support/testing.h"

#include <math.h>

static const char MIXED[] =
    "{'space': {"
    " 'momentum': {'type': 'float', 'low': 0, 'high': 0.95, 'step': 0.1,"
    "              'when': {'optimizer': ['sgd']}},"
    " 'rate': {'type': 'float', 'low': 1e-5, 'high': 1e-1, 'log': true},"
    " 'layers': {'type': 'int', 'low': -1, 'high': 4, 'step': 2},"
    " 'width': {'type': 'int', 'low': 1, 'high': 1000, 'log': true},"
    " 'optimizer': {'type': 'categorical', 'values': ['adam', 'sgd', true, 3]}}}";

enum { MOMENTUM, RATE, LAYERS, WIDTH, OPTIMIZER, COUNT };

TEST(samples_are_allowed_and_survive_both_mappings) {
    Experiment *experiment = test_experiment(MIXED, NULL);
    const Space *space = &experiment->space;
    Rng rng = rng_make(2, 0);
    for (int draw = 0; draw < 2000; draw++) {
        double config[COUNT];
        double read[COUNT];
        space_sample(space, &rng, config);
        assert_true(isnan(config[MOMENTUM]) == (config[OPTIMIZER] != 1));
        for (int i = 0; i < COUNT; i++) {
            const Parameter *parameter = &space->parameters[i];
            if (!isnan(config[i])) {
                assert_true(parameter_allows(parameter, config[i]));
                double unit = parameter_to_unit(parameter, config[i]);
                assert_close(parameter_from_unit(parameter, unit), config[i], 1e-15);
            }
        }
        Error error;
        cJSON *json = space_to_json(space, config);
        assert_ok(space_from_json(space, json, read, &error), &error);
        assert_true(space_equal(space, config, read));
        cJSON_Delete(json);
    }
    experiment_free(experiment);
}

TEST(steps_give_the_values_that_a_user_would_write) {
    Experiment *experiment = test_experiment(MIXED, NULL);
    const Parameter *parameters = experiment->space.parameters;
    assert_close(parameter_levels(&parameters[MOMENTUM]), 10, 0);
    assert_close(parameter_level(&parameters[MOMENTUM], 3), 0.3, 0);
    assert_close(parameter_from_unit(&parameters[MOMENTUM], 1), 0.9, 0);
    assert_close(parameter_from_unit(&parameters[LAYERS], 0.33), -1, 0);
    assert_close(parameter_from_unit(&parameters[LAYERS], 0.34), 1, 0);
    assert_close(parameter_from_unit(&parameters[LAYERS], 0.99), 3, 0);
    assert_false(parameter_allows(&parameters[LAYERS], 2));
    assert_close(parameter_from_unit(&parameters[RATE], 0.5), 1e-3, 1e-15);
    assert_close(parameter_to_unit(&parameters[RATE], 1), 1.25, 1e-12);
    experiment_free(experiment);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_are_allowed_and_survive_both_mappings),
        cmocka_unit_test(steps_give_the_values_that_a_user_would_write),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
