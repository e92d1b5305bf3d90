#include "tests/master/store/staged_search.h"

#include <math.h>
#include <stdlib.h>

#define X_RANGE(low, high) "'x': {'type': 'float', 'low': " #low ", 'high': " #high "}"
#define KINDS(values) "'kind': {'type': 'categorical', 'values': [" values "]}"
#define LOSS "'objectives': {'loss': 'minimize'}"

static void run_until_killed(StagedSearch *search) {
    Metrics step = staged_metrics("{'loss': 8}");
    int number = staged_start(search, "{'x': 0.1, 'kind': 'a'}");
    store_trial_step(search->store, number, 3, &step);
    Metrics result = staged_metrics("{'loss': 2, 'size': 5}");
    store_trial_finished(search->store, number, TRIAL_COMPLETE, &result, &(AttemptEnd){0});
    store_trial_step(search->store, staged_start(search, "{'x': 0.9, 'kind': 'b'}"), 1, &step);
    staged_trial(search, "{'x': 0.8, 'kind': true}", TRIAL_COMPLETE, "{'loss': 3, 'size': 1}");
    staged_trial(search, "{'x': 0.3, 'kind': 'b'}", TRIAL_PRUNED, "{'loss': 7}");
    staged_trial(search, "{'x': 0.4, 'kind': 'b'}", TRIAL_FAILED, "{}");
    staged_commit(search);
}

static void sum_steps(void *sum, int number, int step, double value) {
    *(double *)sum += 100 * number + 10 * step + value;
}

TEST(a_killed_search_resumes_with_everything) {
    staged_crash(STAGED_EXPERIMENT, run_until_killed);
    StagedSearch search;
    staged_open(&search, STAGED_EXPERIMENT ", 'search': {'trials': 99, 'surrogate': 'gp'}");
    const Trial *trials = search.history.trials;
    assert_int_equal(search.history.count, 5);
    assert_int_equal(search.history.pending_count, 1);
    assert_int_equal(trials[1].state, TRIAL_INTERRUPTED);
    assert_memory_equal(trials[2].config, ((double[]){0.8, 2}), 2 * sizeof(double));
    assert_close(trials[3].outcomes[0], 7, 0);
    assert_true(isnan(trials[4].outcomes[0]));
    const StoreTally *tally = store_tally(search.store);
    assert_true(tally->complete == 2 && tally->pruned == 1 && tally->failed == 1);
    assert_int_equal(tally->best[0].trial, 1);
    assert_int_equal(store_take_number(search.store), 6);
    assert_int_equal(store_created_format(search.store), 2);
    double sum = 0;
    assert_ok(store_read_curves(search.store, "loss", sum_steps, &sum, &search.error),
              &search.error);
    assert_close(sum, 138, 0);
    assert_string_equal(staged_plain_sql("SELECT trial, reason FROM interruptions"),
                        "2,the master died");
    staged_close(&search);
}

TEST(narrowing_keeps_results_and_never_gives_a_number_twice) {
    staged_crash(STAGED_EXPERIMENT, run_until_killed);
    const char *narrower = "'space': {" KINDS("'c', true, 'b'") ", " X_RANGE(0, 0.5) "}, " LOSS;
    for (int i = 0; i < 2; i++) {
        StagedSearch search;
        staged_open(&search, narrower);
        assert_int_equal(search.history.count, 3);
        assert_memory_equal(search.history.trials[0].config, ((double[]){1, 0.8}),
                            2 * sizeof(double));
        assert_int_equal(store_tally(search.store)->complete, 2);
        assert_int_equal(store_take_number(search.store), 6);
        staged_close(&search);
    }
    assert_string_equal(staged_plain_sql("SELECT trial FROM results"), "1;2;3;4;5");
}

TEST(a_parameter_that_is_now_held_fixed_keeps_the_history) {
    staged_crash(STAGED_EXPERIMENT, run_until_killed);
    StagedSearch search;
    staged_open(&search, "'space': {'x': {'type': 'ordinal', 'values': [0.8]},"
                         " 'kind': {'type': 'ordinal', 'values': ['b']}}, " LOSS);
    assert_int_equal(search.history.finished_count, 4);
    assert_int_equal(search.history.pending_count, 0);
    assert_memory_equal(search.history.trials[1].config, ((double[]){0, -1}), 2 * sizeof(double));
    staged_close(&search);
}

TEST(a_new_choice_may_bring_its_own_parameter) {
    staged_crash(STAGED_EXPERIMENT, run_until_killed);
    StagedSearch search;
    staged_open(&search, "'space': {" X_RANGE(-1, 2) ", " KINDS(
                             "'a', 'b', true, 'c'") ","
                                                    " 'y': {'type': 'int', 'low': 1, 'high': 5, "
                                                    "'when': {'kind': ['c']}}}, " LOSS);
    assert_int_equal(search.history.count, 5);
    staged_trial(&search, "{'x': 2, 'kind': 'c', 'y': 4}", TRIAL_COMPLETE, "{'loss': 0}");
    staged_close(&search);
    assert_string_equal(staged_plain_sql("SELECT trial, kind, y FROM best"), "6,c,4");
}

TEST(objectives_change_among_the_stored_metrics) {
    staged_crash(STAGED_EXPERIMENT, run_until_killed);
    StagedSearch search;
    assert_false(staged_try_open(&search, STAGED_SPACE ", 'objectives': {'speed': 'maximize'}"));
    assert_contains(search.error.message, "did not report \"speed\". Choose loss or size");
    staged_open(&search, STAGED_SPACE ", 'objectives': {'size': 'minimize'}");
    assert_close(search.history.trials[0].outcomes[0], 5, 0);
    assert_int_equal(store_tally(search.store)->best[0].trial, 3);
    staged_close(&search);
    assert_string_equal(staged_plain_sql("SELECT objective, trial FROM best"), "size,3");
}

TEST(incomparable_changes_are_refused_with_the_difference) {
    static const char *const changes[][2] = {
        {STAGED_EXPERIMENT ", 'seed': 77", "and is now 77"},
        {STAGED_EXPERIMENT ", 'model': {'type': 'function', 'epochs': 5}",
         "model.epochs was unset and is now 5"},
        {"'space': {" X_RANGE(0, 1) "}, " LOSS, "space.kind is gone"},
        {"'space': {" X_RANGE(0, 1) ", " KINDS(
             "'a'") ", 'y': {'type': 'int', 'low': 1, 'high': 2}}, " LOSS,
         "space.y is new"},
    };
    staged_crash(STAGED_EXPERIMENT, run_until_killed);
    StagedSearch search;
    for (int i = 0; i < COUNT_OF(changes); i++) {
        assert_false(staged_try_open(&search, changes[i][0]));
        assert_int_equal(search.error.kind, ERROR_USAGE);
        assert_contains(search.error.message, changes[i][1]);
        assert_contains(search.error.message, "--store NEW.db");
    }
    staged_prepare(&search, STAGED_EXPERIMENT);
    DataSummary other = {.fingerprint = UINT64_MAX, .description = "9 runs"};
    assert_null(
        store_open(STAGED_STORE, search.experiment, &other, &search.history, &search.error));
    assert_contains(search.error.message, "is now 9 runs (ffffffffffffffff)");
    staged_close(&search);
    assert_string_equal(staged_query("SELECT count(*) FROM runs"), "1");
}

TEST(a_search_that_only_failed_may_be_put_right) {
    StagedSearch search;
    staged_open(&search, STAGED_EXPERIMENT);
    staged_trial(&search, "{'x': 0.4, 'kind': 'b'}", TRIAL_FAILED, "{}");
    staged_close(&search);
    for (int i = 0; i < 2; i++) {
        staged_open(&search, STAGED_EXPERIMENT ", 'model': {'type': 'function', 'epochs': 5}");
        assert_int_equal(search.history.count, 0);
        assert_int_equal(store_tally(search.store)->failed, 1);
        staged_close(&search);
    }
}

// The files are a store and its spool as format 1 left them after a kill. They never change.
TEST(a_store_of_format_1_opens_and_resumes) {
    char *dump = read_text(WFHPS_SOURCE_DIR "/tests/master/store/format_1/dump.sql");
    char *spool = read_text(WFHPS_SOURCE_DIR "/tests/master/store/format_1/spool.jsonl");
    staged_plain_sql(dump);
    write_text(STAGED_STORE "-spool", spool);
    free(spool);
    free(dump);
    assert_string_equal(staged_query("SELECT trial, state, kind FROM results"),
                        "1,complete,a;2,complete,b;3,interrupted,a;4,failed,b");
    assert_string_equal(staged_query("SELECT count(*) FROM attributes, confirmations"), "0");
    assert_string_equal(staged_plain_sql("PRAGMA user_version"), "1");
    StagedSearch search;
    staged_open(&search, STAGED_EXPERIMENT);
    assert_int_equal(search.history.finished_count, 3);
    assert_int_equal(store_created_format(search.store), 1);
    staged_close(&search);
    assert_string_equal(staged_plain_sql("PRAGMA user_version; PRAGMA integrity_check"), "2;ok");
    assert_string_equal(staged_plain_sql("SELECT sum(trials) FROM workers"), "3");
    assert_string_equal(staged_plain_sql("SELECT trial, loss FROM best"), "2,0.25");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_killed_search_resumes_with_everything),
        scratch_test(narrowing_keeps_results_and_never_gives_a_number_twice),
        scratch_test(a_parameter_that_is_now_held_fixed_keeps_the_history),
        scratch_test(a_new_choice_may_bring_its_own_parameter),
        scratch_test(objectives_change_among_the_stored_metrics),
        scratch_test(incomparable_changes_are_refused_with_the_difference),
        scratch_test(a_store_of_format_1_opens_and_resumes),
        scratch_test(a_search_that_only_failed_may_be_put_right),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
