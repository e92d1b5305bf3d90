// Spools that are damaged, stale or stranded.
#include "common/base/text.h"
#include "master/store/lock.h"
#include "tests/master/store/staged_search.h"
#include "tests/support/shell.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SPOOL STAGED_STORE "-spool"
#define KEPT SPOOL ".kept-1"

enum { TRIALS = 6 };

// Each trial's loss is its x, and its start and its result are on different lines.
static void run_trials(StagedSearch *search) {
    for (int i = 0; i < TRIALS; i++) {
        int number = store_take_number(search->store);
        Metrics metrics = {0};
        metrics_set(&metrics, "loss", number / 128.0);
        store_trial_started(search->store, number, 1, (double[]){number / 128.0, 0}, 0);
        store_trial_finished(search->store, number, TRIAL_COMPLETE, &metrics, &(AttemptEnd){0});
        staged_commit(search);
    }
}

static void resume(void (*scenario)(StagedSearch *search)) {
    StagedSearch search;
    staged_open(&search, STAGED_EXPERIMENT);
    if (scenario) {
        scenario(&search);
    }
    staged_close(&search);
}

// A reader keeps them out of the tables.
static void spool_trials(void) {
    Error error;
    Results *reader = results_open(STAGED_STORE, &error);
    resume(run_trials);
    results_close(reader);
}

static int count_right_results(void) {
    assert_string_equal(staged_plain_sql("SELECT trial FROM results WHERE loss != x"), "");
    return (int)strtol(staged_plain_sql("SELECT count(loss) FROM results"), NULL, 10);
}

TEST(one_damaged_byte_costs_at_most_the_result_on_its_line) {
    resume(NULL);
    spool_trials();
    shell_ok("cp %s saved.db", STAGED_STORE);
    char *sound = read_text(SPOOL);
    Rng rng = rng_make(1, 0);
    // Every other line is hit in its line break.
    int lines = 0;
    for (const char *line = sound, *end; (end = strchr(line, '\n')) && end[1]; line = end + 1) {
        char *damaged = text_copy(sound);
        int length = (int)(end - line);
        damaged[line - sound + (++lines % 2 ? rng_below(&rng, length) : length)] ^= 0x40;
        shell_ok("rm -f %s*; cp saved.db %s", STAGED_STORE, STAGED_STORE);
        write_text(SPOOL, damaged);
        resume(NULL);
        bool had_result = memmem(line, length, "\"finish\"", 8);
        assert_int_equal(count_right_results(), TRIALS - had_result);
        char *kept = read_text(KEPT);
        assert_string_equal(kept, damaged);
        free(kept);
        free(damaged);
    }
    assert_true(lines > 2 * TRIALS);
    free(sound);
}

TEST(an_older_copy_of_the_store_takes_what_follows_the_gap) {
    StagedSearch search;
    staged_open(&search, STAGED_EXPERIMENT);
    shell_ok("cp %s older.db", STAGED_STORE);
    run_trials(&search);
    staged_close(&search);
    spool_trials();
    shell_ok("cp older.db %s", STAGED_STORE);
    resume(NULL);
    assert_int_equal(count_right_results(), TRIALS);
    assert_int_equal(access(KEPT, F_OK), 0);
}

static void run_other_trial(StagedSearch *search) {
    staged_trial(search, "{'x': 1, 'kind': 'b'}", TRIAL_COMPLETE, "{'loss': 1}");
    staged_start(search, "{'x': 0.9, 'kind': 'b'}");
}

TEST(the_spool_of_a_copy_that_went_its_own_way_is_kept_apart) {
    resume(NULL);
    spool_trials();
    assert_int_equal(rename(SPOOL, "stale"), 0);
    resume(run_other_trial);
    assert_int_equal(rename("stale", SPOOL), 0);
    resume(NULL);
    assert_int_equal(count_right_results(), 1);
    assert_int_equal(access(KEPT, F_OK), 0);
}

TEST(a_new_store_keeps_the_spool_that_it_finds) {
    resume(NULL);
    spool_trials();
    assert_int_equal(rename(STAGED_STORE, "moved.db"), 0);
    resume(run_other_trial);
    assert_int_equal(count_right_results(), 1);
    assert_int_equal(rename("moved.db", STAGED_STORE), 0);
    assert_int_equal(rename(KEPT, SPOOL), 0);
    resume(NULL);
    assert_int_equal(count_right_results(), TRIALS);
    assert_int_not_equal(access(KEPT, F_OK), 0);
}

TEST(a_store_that_is_moved_in_use_takes_its_spool_along) {
    StagedSearch search;
    staged_open(&search, STAGED_EXPERIMENT);
    run_trials(&search);
    assert_int_equal(rename(STAGED_STORE, "moved.db"), 0);
    run_other_trial(&search);
    assert_false(store_commit(search.store, &search.error));
    assert_contains(search.error.message, "/moved.db");
    staged_close(&search);
    shell_ok("mv moved.db %s && mv moved.db-spool %s", STAGED_STORE, SPOOL);
    resume(NULL);
    assert_int_equal(count_right_results(), TRIALS + 1);
}

TEST(a_spool_that_is_deleted_in_use_loses_nothing) {
    StagedSearch search;
    staged_open(&search, STAGED_EXPERIMENT);
    run_other_trial(&search);
    assert_int_equal(unlink(SPOOL), 0);
    run_trials(&search);
    assert_string_equal(staged_query("SELECT count(loss) FROM results"), "7");
    staged_close(&search);
}

static void start_many_trials(StagedSearch *search) {
    for (int i = 0; i < 100; i++) {
        staged_start(search, "{'x': 0.9, 'kind': 'b'}");
    }
}

static int next_number(void) {
    StagedSearch search;
    staged_open(&search, STAGED_EXPERIMENT);
    int number = store_take_number(search.store);
    staged_close(&search);
    return number;
}

TEST(numbers_are_not_given_again_after_a_kill_or_a_power_cut) {
    staged_crash(STAGED_EXPERIMENT, start_many_trials);
    assert_int_equal(next_number(), 101);

    shell_ok("rm %s*", STAGED_STORE);
    staged_crash(STAGED_EXPERIMENT, start_many_trials);
    // The host starts again, without what was not synced.
    shell_ok("tac %s | sed -n '/\"synced\"/,$p' | tac > synced; mv synced %s", SPOOL, SPOOL);
    staged_plain_sql("UPDATE _runs SET boot = 'an earlier one'");
    assert_string_equal(staged_query("SELECT max(trial) < 100 FROM results"), "1");
    assert_true(next_number() > 100);
}

TEST(what_a_killed_master_left_unsynced_stays_visible_while_the_next_one_starts) {
    staged_crash(STAGED_EXPERIMENT, start_many_trials);
    assert_string_equal(staged_query("SELECT max(trial) FROM results"), "100");
    int lock;
    Error error;
    assert_int_equal(lock_take(STAGED_STORE, LOCK_AS_MASTER, &lock, &error), LOCK_TAKEN);
    assert_string_equal(staged_query("SELECT max(trial) FROM results"), "100");
    lock_release(lock);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(one_damaged_byte_costs_at_most_the_result_on_its_line),
        scratch_test(an_older_copy_of_the_store_takes_what_follows_the_gap),
        scratch_test(the_spool_of_a_copy_that_went_its_own_way_is_kept_apart),
        scratch_test(a_new_store_keeps_the_spool_that_it_finds),
        scratch_test(a_store_that_is_moved_in_use_takes_its_spool_along),
        scratch_test(a_spool_that_is_deleted_in_use_loses_nothing),
        scratch_test(numbers_are_not_given_again_after_a_kill_or_a_power_cut),
        scratch_test(what_a_killed_master_left_unsynced_stays_visible_while_the_next_one_starts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
