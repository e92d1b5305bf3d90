#include "common/base/json.h"
#include "common/base/text.h"
#include "tests/support/testing.h"
#include "worker/protocol.h"
#include "worker/trial_log.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static Report report;
static Error error;

static bool parse(const char *text) {
    protocol_free(&report);
    return protocol_parse(text, strlen(text), &report, &error);
}

TEST(a_report_has_a_step_numbers_and_attributes) {
    assert_true(
        parse("{\"step\": 3.0, \"a\": 0.1, \"ok\": true, \"note\": \"nan}\", \"l\": [1.0]}"));
    assert_int_equal(report.step, 3);
    assert_int_equal(report.metrics.count, 2);
    assert_true(metrics_get(&report.metrics, "a") == 0.1);
    assert_true(metrics_get(&report.metrics, "ok") == 1);
    char *attributes = json_print(report.attributes);
    assert_string_equal(attributes, "{\"note\":\"nan}\",\"l\":[1.0]}");
    free(attributes);
    assert_true(parse("{\"a\": 1}"));
    assert_int_equal(report.step, NO_STEP);
}

TEST(nan_and_infinity_are_read_in_every_spelling) {
    assert_true(parse("{\"a\": NaN, \"b\": -nan, \"c\": null, \"d\": Infinity,"
                      " \"e\": -inf, \"f\": 1e999, \"\\\"inf\\\\\": -Inf}"));
    assert_int_equal(report.metrics.count, 7);
    for (int i = 0; i < 7; i++) {
        double value = report.metrics.items[i].value;
        assert_true(i < 3 ? isnan(value) : value == (i % 2 ? INFINITY : -INFINITY));
    }
    assert_string_equal(report.metrics.items[6].name, "\"inf\\");
}

TEST(a_malformed_report_is_quoted_with_its_fault) {
    assert_false(parse("{'a': 1}"));
    assert_string_equal(error.message, "malformed report {'a': 1}: expected one JSON object");
    assert_false(parse("{\"a\": 1} and more"));
    static const char *const steps[] = {"-1", "0.5", "1e30", "\"1\"", "NaN"};
    for (int i = 0; i < COUNT_OF(steps); i++) {
        char *line = text_format("{\"step\": %s}", steps[i]);
        assert_false(parse(line));
        assert_contains(error.message, "whole number");
        free(line);
    }
}

TEST(what_is_printed_reads_back_exactly) {
    Rng rng = rng_make(1, 0);
    for (int round = 0; round < 200; round++) {
        Report sent = {.step = round - 1, .failure = "a \"quoted\"\nreason"};
        double value = rng_normal(&rng) * pow(10, rng_below(&rng, 600) - 300);
        metrics_set(&sent.metrics, "value", value);
        char *line;
        size_t length;
        FILE *out = text_stream(&line, &length);
        protocol_print(out, &sent);
        fclose(out);
        line[length - 1] = '\0';
        assert_true(parse(line + strlen("wfhps: ")));
        assert_int_equal(report.step, sent.step);
        assert_true(metrics_get(&report.metrics, "value") == value);
        assert_string_equal(report.failure, sent.failure);
        free(line);
    }
}

TEST(a_log_keeps_its_beginning_and_its_end) {
    enum { KEPT = LOG_HEAD_SIZE + LOG_TAIL_SIZE };
    static char written[4 * KEPT];
    static TrialLog log;
    Rng rng = rng_make(2, 0);
    for (int i = 0; i < COUNT_OF(written); i++) {
        written[i] = (char)('a' + rng_below(&rng, 26));
    }
    static const int sizes[] = {0, 1, LOG_HEAD_SIZE, KEPT - 1, KEPT, KEPT + 1, 4 * KEPT};
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        int size = sizes[i];
        trial_log_begin(&log, NULL, false);
        for (int added = 0, piece; added < size; added += piece) {
            piece = 1 + rng_below(&rng, size - added);
            trial_log_add(&log, written + added, piece);
        }
        char *text = trial_log_text(&log);
        char *expected = size <= KEPT ? text_format("%.*s", size, written)
                                      : text_format("%.*s\n[truncated: %d bytes left out]\n%.*s",
                                                    LOG_HEAD_SIZE, written, size - KEPT,
                                                    LOG_TAIL_SIZE, written + size - LOG_TAIL_SIZE);
        assert_string_equal(text, expected);
        free(expected);
        free(text);
    }
}

TEST(a_log_is_valid_text) {
    static TrialLog log;
    static const char bytes[] = "caf\xc3\xa9 \0 \xff \xed\xa0\x80 \xe2\x82";
    trial_log_add(&log, bytes, sizeof bytes - 1);
    char *text = trial_log_text(&log);
    assert_string_equal(text, "caf\xc3\xa9 ? ? ??? ??");
    free(text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_report_has_a_step_numbers_and_attributes),
        cmocka_unit_test(nan_and_infinity_are_read_in_every_spelling),
        cmocka_unit_test(a_malformed_report_is_quoted_with_its_fault),
        cmocka_unit_test(what_is_printed_reads_back_exactly),
        cmocka_unit_test(a_log_keeps_its_beginning_and_its_end),
        cmocka_unit_test(a_log_is_valid_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
