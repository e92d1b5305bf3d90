// Rules between parameters, and configurations of which only some values are given.
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/experiment/partial.h"
#include "common/experiment/rules.h"
#include "tests/support/testing.h"

#include <math.h>
#include <stdlib.h>

static const char SPACE[] =
    "{'width': {'type': 'int', 'low': 8, 'high': 512},"
    " 'heads': {'type': 'ordinal', 'values': [3, 7, 16]},"
    " 'loss.a': {'type': 'float', 'low': 0, 'high': 1},"
    " 'loss.b': {'type': 'float', 'low': 0, 'high': 1, 'step': 0.1},"
    " 'optimizer': {'type': 'categorical', 'values': ['adam', 'sgd', null]},"
    " 'momentum': {'type': 'float', 'low': 0, 'high': 1, 'when': {'optimizer': ['sgd']}},"
    " 'beta': {'type': 'float', 'low': 0, 'high': 1, 'when': {'optimizer': ['adam']}}}";

enum { WIDTH, HEADS, A, B, OPTIMIZER, MOMENTUM, BETA, COUNT };

typedef struct {
    cJSON *json, *rules;
    Space space;
    Error error;
    bool accepted;
} RuledSpace;

static RuledSpace ruled_space(const char *const *rules, int count) {
    RuledSpace made = {.json = test_json(SPACE), .rules = cJSON_CreateStringArray(rules, count)};
    assert_ok(space_parse(&made.space, made.json, &made.error), &made.error);
    made.accepted = rules_parse(&made.space, made.rules, &made.error);
    return made;
}

static RuledSpace usual_space(void) {
    static const char *const rules[] = {"width % heads = 0", "loss.a + \"loss.b\" <= 1",
                                        "momentum > 0.5"};
    RuledSpace made = ruled_space(rules, COUNT_OF(rules));
    assert_ok(made.accepted, &made.error);
    return made;
}

static void ruled_space_free(RuledSpace *made) {
    space_free(&made->space);
    cJSON_Delete(made->json);
    cJSON_Delete(made->rules);
}

static void assert_keeps_usual_rules(const double *config) {
    static const int heads[] = {3, 7, 16};
    assert_int_equal((int)config[WIDTH] % heads[(int)config[HEADS]], 0);
    assert_true(config[A] + config[B] <= 1);
    assert_true(config[OPTIMIZER] == 1 ? config[MOMENTUM] > 0.5 : isnan(config[MOMENTUM]));
}

TEST(samples_keep_the_rules_and_reach_every_branch) {
    RuledSpace made = usual_space();
    Rng rng = rng_make(3, 0);
    int by_optimizer[3] = {0};
    for (int draw = 0; draw < 500; draw++) {
        double config[COUNT];
        space_sample(&made.space, &rng, config);
        assert_keeps_usual_rules(config);
        by_optimizer[(int)config[OPTIMIZER]]++;
    }
    assert_in_range(by_optimizer[0], 160, 240);
    assert_in_range(by_optimizer[1], 70, 130);
    ruled_space_free(&made);
}

TEST(a_rule_that_few_configurations_keep_is_still_sampled) {
    RuledSpace made = ruled_space((const char *[]){"loss.a < 1e-3 AND width > 510"}, 1);
    assert_ok(made.accepted, &made.error);
    Rng rng = rng_make(4, 0);
    double config[COUNT];
    space_sample(&made.space, &rng, config);
    assert_true(config[A] < 1e-3 && config[WIDTH] > 510);
    ruled_space_free(&made);
}

TEST(a_mistaken_rule_is_refused_with_its_cause) {
    static const char *const cases[][2] = {
        {"width < 0", "found no configuration"},
        {"widht > 10", "did you mean \"width\""},
        {"\"widht\" > 10", "did you mean \"width\""},
        {"8 < width < 64", "does not chain"},
        {"width > 8 && heads > 3", "write AND"},
        {"width > random()", "a rule may call"},
        {"width > 1); DROP TABLE x; --", "one expression"},
        {"width IN (SELECT 8)", "one expression"},
        {"1 = 1", "names no parameter"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        RuledSpace made = ruled_space(cases[i], 1);
        assert_false(made.accepted);
        assert_contains(made.error.message, cases[i][1]);
        ruled_space_free(&made);
    }
}

static bool read_given(RuledSpace *made, const char *text, double *given) {
    cJSON *json = test_json(text);
    bool accepted = partial_read(&made->space, json, given, &made->error);
    cJSON_Delete(json);
    return accepted;
}

TEST(a_completion_keeps_the_given_values_active_and_the_rules) {
    RuledSpace made = usual_space();
    double given[COUNT];
    assert_ok(
        read_given(&made, "{'width': 49, 'momentum': 0.9, 'loss.b': 0.30000000000000004}", given),
        &made.error);
    assert_false(partial_is_whole(&made.space, given));
    Rng rng = rng_make(5, 0);
    for (int draw = 0; draw < 100; draw++) {
        double config[COUNT];
        space_sample(&made.space, &rng, config);
        partial_complete(&made.space, given, &rng, config);
        assert_keeps_usual_rules(config);
        assert_true(config[WIDTH] == 49 && config[MOMENTUM] == 0.9 && config[B] == 0.3);
        assert_true(partial_matches(&made.space, given, config));
    }
    ruled_space_free(&made);
}

TEST(given_values_that_cannot_be_run_are_refused) {
    static const char *const cases[][2] = {
        {"{'width': 11}", "breaks the rule \"width % heads = 0\""},
        {"{'momentum': 0.9, 'beta': 0.5}", "never active together"},
        {"{'loss.b': 0.31}", "0.31 is outside the space; the nearest value is 0.3"},
        {"{'heads': 4}", "one of its values"},
    };
    RuledSpace made = usual_space();
    for (int i = 0; i < COUNT_OF(cases); i++) {
        double given[COUNT];
        assert_false(read_given(&made, cases[i][0], given));
        assert_contains(made.error.message, cases[i][1]);
    }
    ruled_space_free(&made);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_keep_the_rules_and_reach_every_branch),
        cmocka_unit_test(a_rule_that_few_configurations_keep_is_still_sampled),
        cmocka_unit_test(a_mistaken_rule_is_refused_with_its_cause),
        cmocka_unit_test(a_completion_keeps_the_given_values_active_and_the_rules),
        cmocka_unit_test(given_values_that_cannot_be_run_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
