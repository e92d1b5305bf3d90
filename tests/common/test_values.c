// Values keep their type and every digit, on the way to a program and through --set.
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/experiment/override.h"
#include "common/experiment/value_text.h"
#include "tests/support/testing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void assert_prints(const cJSON *value, const char *expected) {
    cJSON *wanted = test_json(expected);
    char *text = json_print(value);
    char *wanted_text = json_print(wanted);
    assert_string_equal(text, wanted_text);
    free(text);
    free(wanted_text);
    cJSON_Delete(wanted);
}

TEST(numbers_print_as_they_were_written) {
    const char *text = "[1,1.0,true,\"1\",-0.0,9007199254740993,0.1,[2.0,null]]";
    cJSON *value = json_restore(text);
    char *printed = json_print(value);
    assert_string_equal(printed, text);
    assert_false(json_identical(value->child, value->child->next));
    free(printed);
    cJSON_Delete(value);
    Error error;
    assert_null(json_parse("[1e-999]", 8, &error));
    assert_contains(error.message, "too close to zero");
}

TEST(an_argument_has_no_exponent_and_reads_back_exactly) {
    Rng rng = rng_make(6, 0);
    for (int draw = 0; draw < 2000; draw++) {
        double number = rng_normal(&rng) * pow(10, rng_below(&rng, 80) - 40);
        cJSON *value = json_real(draw % 2 ? number : pow(10, rng_below(&rng, 80) - 40));
        char *text = value_argument(value);
        assert_int_equal(strspn(text, "-.0123456789"), strlen(text));
        assert_non_null(strchr(text, '.'));
        assert_true(strtod(text, NULL) == value->valuedouble);
        free(text);
        cJSON_Delete(value);
    }
}

TEST(a_configuration_file_nests_dotted_names) {
    cJSON *parameters = test_json("{'model.lr': 1e-5, 'model.sizes': [8], 'a': 1, 'a.b': 2}");
    char *text = value_config_text(parameters);
    assert_contains(text, "0.00001");
    assert_null(strchr(text, '\t'));
    cJSON *read = json_restore(text);
    assert_prints(read, "{'model': {'lr': 1e-5, 'sizes': [8]}, 'a': 1, 'a.b': 2}");
    cJSON_Delete(read);
    free(text);
    cJSON_Delete(parameters);
}

TEST(set_reaches_dotted_names) {
    static const char *const cases[][2] = {
        {"space.model.lr.high=2", "{'space': {'model.lr': {'high': 2}}}"},
        {"space.\"model.lr\".high=2", "{'space': {'model.lr': {'high': 2}}}"},
        {"space.model.lr=null", "{'space': {}}"},
        {"space.model.lr.hihg=2", "{'space': {'model.lr': {'high': 1, 'hihg': 2}}}"},
        {"space.a.step={\"type\": \"int\"}",
         "{'space': {'model.lr': {'high': 1}, 'a.step': {'type': 'int'}}}"},
        {"space.model.lr.when.opt.name=[1]",
         "{'space': {'model.lr': {'high': 1, 'when': {'opt.name': [1]}}}}"},
        {"objectives.val.loss=minimize",
         "{'space': {'model.lr': {'high': 1}}, 'objectives': {'val.loss': 'minimize'}}"},
        {"constraints.val.loss.max=1",
         "{'space': {'model.lr': {'high': 1}}, 'constraints': {'val.loss': {'max': 1}}}"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        cJSON *experiment = test_json("{'space': {'model.lr': {'high': 1}}}");
        Error error;
        assert_ok(override_apply(experiment, cases[i][0], &error), &error);
        assert_prints(experiment, cases[i][1]);
        cJSON_Delete(experiment);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_print_as_they_were_written),
        cmocka_unit_test(an_argument_has_no_exponent_and_reads_back_exactly),
        cmocka_unit_test(a_configuration_file_nests_dotted_names),
        cmocka_unit_test(set_reaches_dotted_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
