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
    int step;
    Error fault; // since the last report
    char log[8192];
} Heard;

static Heard heard;

static void take_report(void *context, const Report *report, bool contestable) {
    (void)context;
    (void)contestable;
    heard.reports++;
    heard.loss = metrics_get(&report->metrics, "loss");
    heard.step = report->step;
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
    return output_reader_create(&goals, true,
                                (ReportListener){NULL, take_report, take_fault, take_log});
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
        "{`loss`: 5}\n|wfhps: {`loss`: 2}\n|{`step`: 3, `loss`: 7}\n",
        "{`loss`: 5}|\n|wfhps:| |{`loss`: 2}|\n|{`loss`: 7}|\n",
        "opened 'a'wfhps: {`loss`: 2}\n",
        "wfhps: {`loss`: 2}\n|+ echo 'wfhps: {`loss`: 7}'\n",
        "wfhps:|wfhps:| | |{`step`: 2, `loss`: 3}|{`step`: 3, `loss`: 2}|\n|\n",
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

enum { EPOCHS = 5, TRIALS = 12, SEARCHES = 20 };

typedef struct {
    OutputReader *reader;
    Rng rng;
    bool is_relayed;
    char pending[4096];
} SharedPipe;

static void flush_pipe(SharedPipe *pipe) {
    output_reader_add(pipe->reader, pipe->pending, strlen(pipe->pending));
    pipe->pending[0] = '\0';
}

static void write_pipe(SharedPipe *pipe, const char *text, size_t length) {
    char *end = pipe->pending + strlen(pipe->pending);
    for (size_t i = 0; i < length; i++) {
        *end++ = (char)(text[i] == '`' ? '"' : text[i]);
    }
    *end = '\0';
    if (!pipe->is_relayed || rng_uniform(&pipe->rng) < 0.3) {
        flush_pipe(pipe);
    }
}

// The last report has no step. Its loss is the last step's in every other trial.
static double print_trial(SharedPipe *pipe, const char *chatter, int trial) {
    double cuts_in = trial % 3 == 0 ? 0.1 : 0.5;
    const char *next = chatter;
    double loss = 0;
    for (int write = 0; write < (EPOCHS + 1) * 4; write++) {
        int epoch = 1 + write / 4;
        bool starts = write % 4 == 0;
        while (rng_uniform(&pipe->rng) < (starts ? 0.8 : cuts_in)) {
            size_t length = strcspn(next, "|");
            write_pipe(pipe, next, length);
            next = next[length] ? next + length + 1 : chatter;
        }
        loss = 100 + epoch - (epoch > EPOCHS && trial % 2);
        char *object = epoch > EPOCHS ? text_format("{`loss`: %g}", loss)
                                      : text_format("{`step`: %d, `loss`: %g}", epoch, loss);
        const char *piece = (const char *[]){"wfhps:", " ", object, "\n"}[write % 4];
        write_pipe(pipe, piece, strlen(piece));
        free(object);
    }
    write_pipe(pipe, next, strcspn(next, "|"));
    write_pipe(pipe, "\n", 1);
    flush_pipe(pipe);
    return loss;
}

typedef struct {
    double wrong, in_doubt;
} Shares;

// Rank 0 reports with print(), while rank 1 repeats the chatter and cuts in at up to every second
// write. An end that is missed counts as wrong, since a persistent program would wait for ever.
static void assert_at_most(Shares limits, const char *chatter, bool is_relayed) {
    int doubts = 0, wrong = 0;
    for (int search = 0; search < SEARCHES; search++) {
        SharedPipe pipe = {start(), rng_make(search, 0), is_relayed, ""};
        for (int trial = 1; trial <= TRIALS; trial++) {
            heard = (Heard){.loss = NAN};
            double loss = print_trial(&pipe, chatter, trial);
            output_reader_tick(pipe.reader);
            output_reader_tick(pipe.reader);
            doubts += heard.fault.kind != ERROR_NONE;
            wrong +=
                heard.fault.kind == ERROR_NONE && (heard.loss != loss || heard.step != NO_STEP);
            output_reader_finish(pipe.reader);
        }
        output_reader_free(pipe.reader);
    }
    if (wrong > limits.wrong * SEARCHES * TRIALS || doubts > limits.in_doubt * SEARCHES * TRIALS) {
        fail_msg("%d wrong and %d in doubt beside %s%s", wrong, doubts,
                 is_relayed ? "relayed " : "", chatter);
    }
}

TEST(text_from_other_processes_never_makes_a_result_wrong) {
    static const char *const chatter[] = {"rank 1 at epoch| |3|\n", "1| |2| |3|\n",
                                          "opened| |'a'|\n", "{'loss': 7}|\n",
                                          "\r 50%#  [loss={a}]"};
    for (int i = 0; i < COUNT_OF(chatter); i++) {
        assert_at_most((Shares){0, 0}, chatter[i], false);
        assert_at_most((Shares){0, 0.05}, chatter[i], true);
    }
}

// A relay such as `tee` can join such an object to the marker before anything shows that it does.
TEST(json_from_other_processes_is_told_apart_by_its_keys_or_puts_the_result_in_doubt) {
    static const struct {
        const char *chatter;
        double in_doubt, in_doubt_if_relayed;
    } cases[] = {
        {"rank 1: {`loss`: 7}|\n", 0, 1},
        {"{`epoch`: 3, `rate`: 7}|\n", 0.02, 0.05},
        {"{`step`: 300, `rate`: 7}|\n", 0.02, 0.05},
        {"{`rank`: 1, `loss`: 7}|\n", 0.25, 0.25},
        {"{`step`: 3, `loss`: 7}|\n", 0.25, 0.25},
        {"{`loss`: 7}|\n", 1, 1},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_at_most((Shares){0, cases[i].in_doubt}, cases[i].chatter, false);
        assert_at_most((Shares){0.01, cases[i].in_doubt_if_relayed}, cases[i].chatter, true);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_report_is_found_in_noise_and_in_pieces),
        cmocka_unit_test(a_doubtful_last_report_is_a_fault),
        cmocka_unit_test(the_log_has_everything_but_the_reports),
        cmocka_unit_test(text_from_other_processes_never_makes_a_result_wrong),
        cmocka_unit_test(
            json_from_other_processes_is_told_apart_by_its_keys_or_puts_the_result_in_doubt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
