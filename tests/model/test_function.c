#include "model/function/function.h"
#include "tests/support/testing.h"

#include <stdio.h>

static Metrics evaluate(const char *json, Evaluation evaluation) {
    cJSON *settings = test_json(json);
    evaluation.settings = settings;
    Metrics result = {0};
    Error error;
    assert_ok(function_model.evaluate(NULL, &evaluation, &result, &error), &error);
    cJSON_Delete(settings);
    return result;
}

TEST(functions_take_their_known_values) {
    static const struct {
        const char *settings, *metric;
        double value;
    } cases[] = {
        {"{'name': 'branin', 'x1': 9.42478, 'x2': 2.475}", "value", 0.397887},
        {"{'name': 'hartmann6', 'x1': 0.20169, 'x2': 0.150011, 'x3': 0.476874, 'x4': 0.275332,"
         " 'x5': 0.311652, 'x6': 0.6573}",
         "value", -3.32237},
        {"{'name': 'sphere', 'x1': 1, 'x3': 2}", "value", 5},
        {"{'name': 'ackley', 'x1': 1, 'x2': 1}", "value", 3.625385},
        {"{'name': 'rastrigin', 'x1': 0.5, 'x2': 1}", "value", 21.25},
        {"{'name': 'rosenbrock', 'x1': 1, 'x2': 2, 'x3': 4}", "value", 101},
        {"{'name': 'levy', 'x1': -3, 'x2': 5}", "value", 9.080734},
        {"{'name': 'styblinski_tang', 'x1': -2.903534}", "value", -39.166166},
        {"{'name': 'zdt1', 'x1': 0.1, 'x2': 1, 'x3': 1}", "f1", 0.1},
        {"{'name': 'zdt1', 'x1': 0.1, 'x2': 1, 'x3': 1}", "f2", 9},
        {"{'name': 'zdt2', 'x1': 0.5, 'x2': 0}", "f2", 0.75},
        {"{'name': 'zdt3', 'x1': 0.25, 'x2': 0}", "f2", 0.25},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Metrics result = evaluate(cases[i].settings, (Evaluation){0});
        assert_close(metrics_get(&result, cases[i].metric), cases[i].value, 1e-5);
    }
}

TEST(noise_follows_the_seed) {
    double values[3];
    for (int i = 0; i < 3; i++) {
        Metrics result =
            evaluate("{'name': 'sphere', 'x1': 0, 'noise': 1}", (Evaluation){.seed = i / 2});
        values[i] = metrics_get(&result, "value");
    }
    assert_true(values[0] == values[1] && values[1] != values[2]);
}

static bool stop_at_step(void *last, int step, const Metrics *metrics) {
    (void)metrics;
    return step < *(int *)last;
}

TEST(the_curve_falls_to_the_value_unless_it_is_stopped) {
    for (int last = 2; last <= 4; last++) {
        Metrics result = evaluate("{'name': 'sphere', 'x1': 3, 'steps': 4}",
                                  (Evaluation){.on_step = stop_at_step, .context = &last});
        assert_close(metrics_get(&result, "value"), 9 + 1.0 / last - 0.25, 1e-12);
    }
}

#define X "{'type': 'float', 'low': 0, 'high': 1}"

TEST(experiments_that_do_not_fit_the_function_are_refused) {
    static const char *const cases[][2] = {
        {"'space': {'x1': " X "}", "branin needs the parameter x2"},
        {"'space': {'x1': " X ", 'x2': " X ", 'x3': " X "}", "takes only x1 to x2"},
        {"'space': {'x1': {'type': 'categorical', 'values': ['a', 'b']}}", "takes only numbers"},
        {"'space': {'x1': " X ", 'x2': " X "}, 'objectives': {'f1': 'minimize'}",
         "reports only value"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char json[512];
        snprintf(json, sizeof json, "{%s}", cases[i][0]);
        Experiment *experiment = test_experiment(json, NULL);
        cJSON *model = test_json("{'name': 'branin'}");
        experiment->model = model;
        Error error;
        assert_false(function_model.validate(experiment, &error));
        assert_contains(error.message, cases[i][1]);
        cJSON_Delete(model);
        experiment_free(experiment);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_take_their_known_values),
        cmocka_unit_test(noise_follows_the_seed),
        cmocka_unit_test(the_curve_falls_to_the_value_unless_it_is_stopped),
        cmocka_unit_test(experiments_that_do_not_fit_the_function_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
