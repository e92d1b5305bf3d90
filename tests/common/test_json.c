#include "common/base/json.h"
#include "common/base/text.h"
#include "tests/support/testing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void assert_refused(const char *text, const char *message) {
    Error error;
    assert_null(json_parse(text, strlen(text), &error));
    assert_int_equal(error.kind, ERROR_USAGE);
    assert_contains(error.message, message);
}

TEST(faults_are_named_with_their_line) {
    assert_refused("{\n\"a\": 1,\n}", "line 2: JSON allows no trailing comma");
    assert_refused("{\n\n// why\n\"a\": 1}", "line 3: JSON allows no comments");
    assert_refused("{'a': 1}", "line 1: JSON needs double quotes");
    assert_refused("{\"a\": {\"b\": \"x:y\",\n\"c\": 1,\n\"b\": 2}}",
                   "line 3: duplicate key \"b\"");
    assert_refused("{\"a\": 1,\n\"b\": 1e999}", "line 2: a number is too large");
    assert_refused("{}\n\n{}", "line 3: text after the end");
    assert_refused("{\"a\": 1\n\"b\": 2}", "line 2: not valid JSON");
    assert_refused("{\"a\": \"b\n}", "line 1: the quotes are not closed");
    assert_refused("{\"a\": [1, 2", "ends too early");
    assert_refused("\"a\\u0000b\"", "zero character");
    assert_refused(" \n", "there is nothing");
}

TEST(deep_nesting_is_refused) {
    char text[2 * JSON_MAX_DEPTH] = "";
    memset(text, '[', sizeof text - 1);
    assert_refused(text, "nested deeper");
}

TEST(a_file_from_windows_reads_the_same) {
    const char *text = "\xef\xbb\xbf{\r\n\"url\": \"a//b, ]\\\\u0000\"\r\n}\r\n";
    Error error;
    cJSON *json = json_parse(text, strlen(text), &error);
    assert_ok(json, &error);
    assert_string_equal(json_get(json, "url")->valuestring, "a//b, ]\\u0000");
    cJSON_Delete(json);
}

TEST(every_double_survives_printing) {
    Rng rng = rng_make(1, 0);
    for (int i = 0; i < 5000; i++) {
        double value = ldexp(rng_normal(&rng), rng_below(&rng, 400) - 200);
        cJSON *number = cJSON_CreateNumber(value);
        char *text = json_print(number);
        cJSON *read = test_json(text);
        assert_close(read->valuedouble, value, 0);
        cJSON_Delete(read);
        cJSON_Delete(number);
        free(text);
    }
    assert_string_equal(text_number(0.1).text, "0.1");
    assert_string_equal(text_number(1e15).text, "1000000000000000");
}

TEST(equality_is_exact_and_ignores_key_order) {
    cJSON *values = test_json("[{'a': 1, 'b': [0.1]}, {'b': [0.1], 'a': 1}, {'a': 1},"
                              " {'a': 1, 'b': [0.10000000000000002]}]");
    const cJSON *first = values->child;
    assert_true(json_equal(first, first->next));
    assert_false(json_equal(first, first->next->next));
    assert_false(json_equal(first->next->next, first));
    assert_false(json_equal(first, first->next->next->next));
    cJSON_Delete(values);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(faults_are_named_with_their_line),
        cmocka_unit_test(deep_nesting_is_refused),
        cmocka_unit_test(a_file_from_windows_reads_the_same),
        cmocka_unit_test(every_double_survives_printing),
        cmocka_unit_test(equality_is_exact_and_ignores_key_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
