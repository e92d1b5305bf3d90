#include "common/base/clock.h"
#include "common/base/text.h"
#include "tests/master/store/staged_search.h"

#include <stdlib.h>
#include <string.h>

#define assert_rows(sql, expected) assert_string_equal(staged_plain_sql(sql), expected)

TEST(results_have_a_typed_column_for_each_parameter_and_metric) {
    StagedSearch search;
    staged_open(&search,
                "'space': {'rate': {'type': 'float', 'low': 0, 'high': 1},"
                " 'width': {'type': 'ordinal', 'values': [16, 32]},"
                " 'method': {'type': 'categorical', 'values': ['007', 'sgd']},"
                " 'depth': {'type': 'int', 'low': 1, 'high': 9, 'when': {'method': ['sgd']}}},"
                "'objectives': {'loss': 'minimize'}");
    staged_trial(&search, "{'rate': 1, 'width': 32, 'method': '007'}", TRIAL_COMPLETE,
                 "{'loss': 0.30000000000000004, 'seconds': 2}");
    staged_commit(&search);
    staged_trial(&search, "{'rate': 0.5, 'width': 16, 'method': 'sgd', 'depth': 3}", TRIAL_COMPLETE,
                 "{'loss': 1, 'late': 7}");
    staged_close(&search);
    assert_rows(
        "SELECT name, type FROM pragma_table_info('results') WHERE cid > 4",
        "seconds,REAL;rate,REAL;width,INTEGER;method,TEXT;depth,INTEGER;loss,REAL;late,REAL");
    assert_rows("SELECT trial, state, seconds, rate, width, method, depth, late FROM results",
                "1,complete,2.0,1.0,32,007,,;2,complete,,0.5,16,sgd,3,7.0");
    assert_string_equal(staged_query("SELECT loss FROM best"), "0.30000000000000004");
    assert_rows("SELECT count(*) FROM results WHERE finished LIKE '2___-__-__T__:__:__.___Z'", "2");
    assert_rows("PRAGMA user_version; PRAGMA journal_mode; PRAGMA integrity_check", "2;delete;ok");
}

TEST(awkward_names_stay_names) {
    StagedSearch search;
    staged_open(&search, STAGED_SPACE ", 'objectives': {'f1': 'maximize'}");
    staged_trial(
        &search, "{'x': 0, 'kind': 'a'}", TRIAL_COMPLETE,
        "{'f1': 1, 'seconds': 9, 'F1': 2, 'x': 3, 'state': 4, 'a\\\"); drop view best; --': 5}");
    staged_trial(&search, "{'x': 0, 'kind': 'a'}", TRIAL_COMPLETE, "{'f1': 2, 'seconds': 1}");
    staged_close(&search);
    assert_rows(
        "SELECT f1, \"F1:1\", x, \"x:1\", state, \"a\"\"); drop view best; --\" FROM results "
        "LIMIT 1",
        "1.0,2.0,0.0,3.0,complete,5.0");
    assert_rows("SELECT objective, trial FROM best", "f1,2");
}

TEST(endless_metric_names_do_not_end_the_search) {
    StagedSearch search;
    staged_open(&search, STAGED_EXPERIMENT);
    for (int i = 0; i < 9; i++) {
        Metrics metrics = staged_metrics("{'loss': 1}");
        for (int j = 0; j < 60; j++) {
            metrics_set(&metrics, text_number(i * 60 + j).text, j);
        }
        int number = staged_start(&search, "{'x': 0, 'kind': 'a'}");
        store_trial_finished(search.store, number, TRIAL_COMPLETE, &metrics, &(AttemptEnd){0});
    }
    staged_close(&search);
    assert_rows("SELECT count(loss), count(\"100\") FROM pareto", "9,1");
}

TEST(another_attempt_replaces_the_curve_and_a_result_is_final) {
    StagedSearch search;
    staged_open(&search, STAGED_EXPERIMENT);
    store_worker_joined(search.store, 1, "node1");
    store_worker_joined(search.store, 2, "node2");
    Metrics first = staged_metrics("{'loss': 9}");
    Metrics second = staged_metrics("{'loss': 4, 'rate': 0.5}");
    int number = staged_start(&search, "{'x': 0, 'kind': 'a'}");
    store_trial_step(search.store, number, 1, &first);
    store_trial_step(search.store, number, 2, &first);
    clock_sleep(0.002);
    store_trial_interrupted(search.store, number,
                            &(AttemptEnd){.reason = "its worker was lost", .log = "slow"});
    store_worker_left(search.store, 1);
    store_trial_started(search.store, number, 2, (double[]){0, 0}, 0);
    store_trial_rewind(search.store, number, 1, 0);
    store_trial_step(search.store, number, 1, &second);
    clock_sleep(0.002);
    store_trial_finished(search.store, number, TRIAL_COMPLETE, &second,
                         &(AttemptEnd){.log = "fine"});
    store_trial_finished(search.store, number, TRIAL_FAILED, &first,
                         &(AttemptEnd){.reason = "late", .log = "again"});
    staged_trial(&search, "{'x': 1, 'kind': 'a'}", TRIAL_FAILED, "{}");
    staged_start(&search, "{'x': 0.5, 'kind': 'a'}");
    staged_close(&search);
    assert_rows("SELECT * FROM curves", "1,1,4.0,0.5");
    assert_rows("SELECT trial, state, worker FROM results",
                "1,complete,2;2,failed,1;3,interrupted,1");
    assert_rows("SELECT * FROM failures", "2,exit status 3,out of memory");
    assert_rows("SELECT * FROM logs", "1,fine;2,out of memory");
    assert_rows("SELECT trial, reason FROM interruptions", "1,its worker was lost;3,done");
    assert_rows("SELECT worker, host, trials, busy_seconds > 0.001, idle_seconds >= 0 FROM workers",
                "1,node1,1,1,1;2,node2,1,1,1");
    assert_rows("SELECT run, reason, version FROM runs", "1,done," WFHPS_VERSION);
}

// Coarse values make many ties.
static void run_random_trials(StagedSearch *search, Rng *rng, int count) {
    for (int i = 0; i < count; i++) {
        int a = rng_below(rng, 8);
        char *metrics =
            text_format("{'a': %d, 'b': %d, 'c': %d}", a, a + rng_below(rng, 4), rng_below(rng, 6));
        TrialState state = rng_below(rng, 5) ? TRIAL_COMPLETE : TRIAL_PRUNED;
        staged_trial(search, "{'x': 0, 'kind': 'a'}", state, metrics);
        free(metrics);
        if (i % 64 == 0) {
            staged_commit(search);
        }
    }
}

TEST(pareto_matches_brute_force_as_goals_change) {
    static const struct {
        const char *goals, *feasible, *no_worse, *better;
    } runs[] = {
        {"{'a': 'minimize', 'b': 'maximize'}", "1", "o.a <= t.a AND o.b >= t.b",
         "o.a < t.a OR o.b > t.b"},
        {"{'a': 'minimize', 'b': 'maximize'}", "1", "o.a <= t.a AND o.b >= t.b",
         "o.a < t.a OR o.b > t.b"},
        {"{'a': 'minimize', 'b': 'maximize'}, 'constraints': {'c': {'min': 2, 'max': 3}}",
         "c BETWEEN 2 AND 3", "o.a <= t.a AND o.b >= t.b", "o.a < t.a OR o.b > t.b"},
        {"{'a': 'maximize', 'b': 'minimize', 'c': 'minimize'}", "1",
         "o.a >= t.a AND o.b <= t.b AND o.c <= t.c", "o.a > t.a OR o.b < t.b OR o.c < t.c"},
        {"{'b': 'maximize'}", "1", "o.b >= t.b", "o.b > t.b"},
    };
    Rng rng = rng_make(1, 0);
    for (int i = 0; i < COUNT_OF(runs); i++) {
        StagedSearch search;
        char *members = text_format(STAGED_SPACE ", 'objectives': %s", runs[i].goals);
        staged_open(&search, members);
        free(members);
        run_random_trials(&search, &rng, i ? 150 : 12);
        staged_close(&search);
        char *sql =
            text_format("WITH eligible AS (SELECT * FROM results WHERE state = 'complete' AND %s) "
                        "SELECT trial FROM eligible t WHERE NOT EXISTS "
                        "(SELECT * FROM eligible o WHERE %s AND (%s)) ORDER BY trial",
                        runs[i].feasible, runs[i].no_worse, runs[i].better);
        char *expected = text_copy(staged_plain_sql(sql));
        assert_non_null(strchr(expected, ';'));
        assert_rows("SELECT trial FROM pareto ORDER BY trial", expected);
        free(expected);
        free(sql);
    }
}

TEST(best_and_top_agree_and_respect_constraints) {
    StagedSearch search;
    staged_open(&search, STAGED_SPACE ", 'objectives': {'a': 'maximize', 'b': 'minimize'},"
                                      "'constraints': {'c': {'max': 1}}");
    static const char *const metrics[] = {"{'a': 9, 'b': 0, 'c': 2}", "{'a': 5, 'b': 4, 'c': 1}",
                                          "{'a': 5, 'b': 3, 'c': 0}", "{'a': 1, 'b': 1, 'c': 0}"};
    for (int i = 0; i < COUNT_OF(metrics); i++) {
        staged_trial(&search, "{'x': 0.25, 'kind': true}", TRIAL_COMPLETE, metrics[i]);
    }
    assert_int_equal(store_tally(search.store)->complete, 0);
    staged_commit(&search);
    assert_int_equal(store_tally(search.store)->complete, 4);
    assert_close(store_tally(search.store)->best[0].value, 5, 0);
    assert_int_equal(store_tally(search.store)->best[1].trial, 4);
    staged_close(&search);
    assert_rows("SELECT objective, trial FROM best", "a,3;b,4");

    Error error;
    Results *results = results_open(STAGED_STORE, &error);
    int numbers[5];
    assert_int_equal(results_top(results, numbers, 5, &error), 3);
    assert_memory_equal(numbers, ((int[]){3, 2, 4}), 3 * sizeof(int));
    StoredTrial trial;
    assert_ok(results_trial(results, 3, &trial, &error), &error);
    assert_true(cJSON_IsTrue(cJSON_GetObjectItem(trial.parameters, "kind")));
    assert_close(metrics_get(&trial.metrics, "b"), 3, 0);
    stored_trial_free(&trial);
    assert_false(results_trial(results, 5, &trial, &error));
    assert_contains(error.message, "no trial 5");
    results_close(results);
}

TEST(queries_change_nothing) {
    StagedSearch search;
    staged_open(&search, STAGED_EXPERIMENT);
    staged_close(&search);
    static const char *const refused[][2] = {
        {"DELETE FROM _runs", "read-only"},
        {"DELETE FROM results", "read-only"},
        {"DROP VIEW best", "read-only"},
        {"PRAGMA user_version = 7", "read-only"},
        {"PRAGMA journal_mode = WAL", "read-only"},
        {"VACUUM INTO 'copy.db'", "read-only"},
        {"ATTACH 'other.db' AS other", "read-only"},
        {"SELECT 1; DELETE FROM _runs", "one SQL statement"},
        {" ", "one SQL statement"},
        {"SELECT * FROM trials", "pareto"},
        {"SELECT los FROM results", "x, kind, loss"},
    };
    Error error;
    Results *results = results_open(STAGED_STORE, &error);
    for (int i = 0; i < COUNT_OF(refused); i++) {
        assert_false(results_print_query(results, refused[i][0], stdout, ROWS_CSV, &error));
        assert_contains(error.message, refused[i][1]);
        assert_int_equal(error.kind, ERROR_USAGE);
    }
    results_close(results);
    assert_string_equal(staged_query("SELECT count(*) FROM runs; -- a comment"), "1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(results_have_a_typed_column_for_each_parameter_and_metric),
        scratch_test(awkward_names_stay_names),
        scratch_test(endless_metric_names_do_not_end_the_search),
        scratch_test(another_attempt_replaces_the_curve_and_a_result_is_final),
        scratch_test(pareto_matches_brute_force_as_goals_change),
        scratch_test(best_and_top_agree_and_respect_constraints),
        scratch_test(queries_change_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
