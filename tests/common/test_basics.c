#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/hash.h"
#include "common/base/text.h"
#include "common/experiment/trial.h"
#include "tests/support/shell.h"
#include "tests/support/testing.h"

#include <stdlib.h>

TEST(durations_read_as_people_and_slurm_write_them) {
    static const struct {
        const char *text;
        double seconds;
    } cases[] = {{"90", 90},         {"90s", 90},    {"1h30m", 5400},        {"1.5 Hours", 5400},
                 {"01:30:00", 5400}, {"10:30", 630}, {"1-12:00:00", 129600}, {"1-00:30", 88200},
                 {"2 days", 172800}, {"250ms", 0.25}};
    double seconds = 0;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_true(clock_parse_duration(cases[i].text, &seconds));
        assert_close(seconds, cases[i].seconds, 1e-12);
    }
    static const char *const refused[] = {"", "h", "-5s", "1h30", "1:75", "1:2:3:4", "inf", "2 ly"};
    for (int i = 0; i < COUNT_OF(refused); i++) {
        assert_false(clock_parse_duration(refused[i], &seconds));
    }
}

TEST(times_print_with_carries) {
    assert_string_equal(clock_format_time(86399.9996).text, "1970-01-02T00:00:00.000Z");
    assert_string_equal(clock_format_time(1.25).text, "1970-01-01T00:00:01.250Z");
    assert_string_equal(clock_format_duration(59.7).text, "1m00s");
    assert_string_equal(clock_format_duration(7199).text, "2h00m");
}

// Stores hold fingerprints, and rely on a trial's seed to reproduce it.
TEST(fingerprints_and_seeds_never_change) {
    assert_int_equal(hash_text(0, "wfhps fingerprint"), 0x9dd412adee3e7db5);
    assert_int_equal(trial_seed(1, 1), 2026288756);
}

TEST(a_shell_word_reaches_the_command_unchanged) {
    const char *text = "it's $HOME; `a` \"b\" *";
    char *word = text_shell_word(text);
    assert_string_equal(shell_ok("printf %%s %s", word), text);
    free(word);
}

TEST(an_abandoned_draft_leaves_the_old_file) {
    Error error;
    FileDraft draft;
    write_text("model", "old");
    assert_ok(file_begin(&draft, "model", &error), &error);
    fputs("half", draft.stream);
    file_abandon(&draft);
    assert_string_equal(shell_ok("ls; cat model"), "model\nold");
    assert_ok(file_begin(&draft, "model", &error), &error);
    fputs("new", draft.stream);
    assert_ok(file_commit(&draft, &error), &error);
    assert_string_equal(shell_ok("ls; cat model"), "model\nnew");
    assert_false(file_begin(&draft, "missing/model", &error));
    assert_contains(error.message, "missing/model");
}

TEST(an_endless_file_is_refused_at_its_limit) {
    Error error;
    assert_null(file_read("/dev/zero", 1 << 20, NULL, &error));
    assert_contains(error.message, "larger than the limit of 1 MB");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_read_as_people_and_slurm_write_them),
        cmocka_unit_test(times_print_with_carries),
        cmocka_unit_test(fingerprints_and_seeds_never_change),
        cmocka_unit_test(a_shell_word_reaches_the_command_unchanged),
        scratch_test(an_abandoned_draft_leaves_the_old_file),
        cmocka_unit_test(an_endless_file_is_refused_at_its_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
