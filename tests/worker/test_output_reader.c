// Reports among what other processes print. A bar in a test's text stands between two writes.
#include "common/base/text.h"
#include "tests/support/testing.h"
#include "worker/output_reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int reports;
    double loss;
    Error fault; // since the last report
    char log[8192];
} Heard;

static Heard heard;

static void take_report(void *context, const Report *report, bool contestable) {
    (void)context;
    (void)contestable;
    heard.reports++;
    heard.loss = metrics_get(&report->metrics, "loss");
    heard.fault = (Error){0};
}

static void take_fault(void *context, const Error *fault, bool may_be_last) {
    (void)context;
    (void)may_be_last;
    heard.fault = *fault;
}

static void take_log(void *context, const char *bytes, size_t size) {
    (void)context;
    size_t length = strlen(heard.log);
    snprintf(heard.log + length, sizeof heard.log - length, "%.*s", (int)size, bytes);
}

static OutputReader *start(void) {
    static const Goals goals = {.objectives = {{.metric = "loss"}}, .objective_count = 1};
    heard = (Heard){.loss = NAN};
    return output_reader_create(&goals, (ReportListener){NULL, take_report, take_fault, take_log});
}

// A backtick stands for a double quote.
static void hear(const char *writes) {
    OutputReader *reader = start();
    char *text = text_copy(writes), *rest = text;
    for (char *quote; (quote = strchr(text, '`')) != NULL;) {
        *quote = '"';
    }
    for (const char *piece; (piece = strsep(&rest, "|")) != NULL;) {
        output_reader_add(reader, piece, strlen(piece));
    }
    output_reader_finish(reader);
    output_reader_free(reader);
    free(text);
}

#define EARLIER "wfhps: {`step`: 1, `loss`: 9}\n|"

TEST(the_report_is_found_in_noise_and_in_pieces) {
    static const char *const cases[] = {
        "wfhps:{`loss`: 2}",
        "wfhps: {`loss`: 2}\r\n",
        "50%##   wfhps: {`loss`: 2}\n",
        "[rank0]:\033[32mwfhps\033[0m: \033[1m{`loss`: \033[36m2\033[0m}\033[0m\033[K\r\n",
        "\033]0;title\awfhps: {`loss`: 2}\r 10%#    \r 20%##\n",
        "w|fhps: {|`loss`|: |2|}|\n",
        "wfhps:|rank 1 done| |3|\n| |{`loss`: 2}|\n",
        "wfhps:| |rank 1\n|{`loss`: 2}|rank 1|\n|\n",
        "it said 'no'|wfhps:| |{`loss`: 2}|\n",
        "wfhps:| |{'loss': 7}|\n|{`loss`: 2}|\n",
        "wfhps:|rank 1: {`loss`: 7}\n| |{`rank`: 1}|{`loss`: 2}|\n",
        "wfhps:|wfhps:| | |{`loss`: 2}|{`loss`: 2}|\n|\n",
        "wfhps: rank 1\n{`step`: 2, `loss`: 2}\n",
        "wfhps: {`loss`: 2}\n|wfhps: done\n|{`loss`: 7}\n",
        "wfhps: {`loss`: 2}\n|wfhps:| |done|\n",
        "wfhps:| |{`loss`: 2}|\n|{`loss`: 7}|\n",
        "wfhps: {`loss`: 2}\n|    print('wfhps: {`loss`: %f}' % a)\n",
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char *writes = text_format(EARLIER "%s", cases[i]);
        hear(writes);
        if (heard.loss != 2 || heard.fault.kind != ERROR_NONE) {
            fail_msg("%s gave %g: %s", cases[i], heard.loss, heard.fault.message);
        }
        free(writes);
    }
}

TEST(a_doubtful_last_report_is_a_fault) {
    static const char *const cases[][2] = {
        {"wfhps: {'loss': 1}\n", "malformed report {'loss': 1}: expected one JSON object"},
        {"wfhps: {`loss`: 1} and more\n", "malformed"},
        {"wfhps: {`loss`: 1}{`loss`: 2}\n", "malformed"},
        {"wfhps: {`loss`: 1", "malformed"},
        {"wfhps:|rank 1\n", "in doubt"},
        {"wfhps:| |rank 1\n|{`loss`: 7}|\n|{`loss`: 2}|\n", "in doubt"},
        {"wfhps:| |{`rank`: 1}|\n|{`loss`: 2}|\n", "in doubt"},
        {"wfhps: rank 1\n{`loss`: 2}\n", "in doubt"},
        {"wfhps:|x\n|{`step`: 2, `loss`: 3}|\n|wfhps: {`loss`: |2|7|}\n", "in pieces"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char *writes = text_format(EARLIER "%s", cases[i][0]);
        hear(writes);
        assert_contains(heard.fault.message, cases[i][1]);
        free(writes);
    }
}

TEST(the_log_has_everything_but_the_reports) {
    hear("\033[1ma\033[0m\n|wfhps: note {x}\n|" EARLIER "wfhps: {`loss`: 2}|b\n|\n|c");
    assert_string_equal(heard.log, "\033[1ma\033[0m\nwfhps: note {x}\nb\n\nc");
}

// Rank 0 reports with print(), and two others print as it does, in every order.
TEST(every_interleaving_with_logging_processes_gives_every_report) {
    static const char *const chatter[] = {
        "rank 1 at epoch",       " ",  "3",   "\n", "{'loss': 7}", "\n", "\r 50%|#",
        "rank 2: {\"loss\": 7}", "\n", "'a'", "\n"};
    Rng rng = rng_make(3, 0);
    for (int round = 0; round < 500; round++) {
        OutputReader *reader = start();
        int next[2] = {0, 4};
        for (int write = 0; write < 5 * 4; write++) {
            while (rng_uniform(&rng) < 0.5) {
                const char *piece = chatter[next[rng_below(&rng, 2)]++ % COUNT_OF(chatter)];
                output_reader_add(reader, piece, strlen(piece));
            }
            char *object = text_format("{\"step\": %d, \"loss\": %d}", write / 4, 10 + write / 4);
            const char *piece = (const char *[]){"wfhps:", " ", object, "\n"}[write % 4];
            output_reader_add(reader, piece, strlen(piece));
            free(object);
        }
        output_reader_finish(reader);
        output_reader_free(reader);
        assert_string_equal(heard.fault.message, "");
        assert_int_equal(heard.reports, 5);
        assert_true(heard.loss == 14);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_report_is_found_in_noise_and_in_pieces),
        cmocka_unit_test(a_doubtful_last_report_is_a_fault),
        cmocka_unit_test(the_log_has_everything_but_the_reports),
        cmocka_unit_test(every_interleaving_with_logging_processes_gives_every_report),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
