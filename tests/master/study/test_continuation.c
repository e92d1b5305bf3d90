// A trial's curve, seconds, log and losses over several attempts and runs.
#include "master/study/study.h"
#include "tests/master/store/staged_search.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static StagedSearch search;
static Study *study;
static TrialAttempt attempt;

static void start_run(const char *members) {
    staged_prepare(&search, members);
    study = study_open(search.experiment, &search.data, STAGED_STORE, &search.error);
    assert_ok(study, &search.error);
    assert_true(study_ask(study, 1, 0, &attempt));
}

static void end_run(void) {
    assert_ok(study_close(study, "done", 0, &search.error), &search.error);
    staged_close(&search);
}

static Metrics after(double seconds) {
    Metrics metrics = staged_metrics("{'loss': 1}");
    metrics_set(&metrics, "seconds", seconds);
    return metrics;
}

// Each takes ten seconds, on top of those that the worker takes over from earlier attempts.
static void report_steps(int first, int last) {
    double earlier = first > 1 ? attempt.queued.earlier.seconds : 0;
    for (int step = first; step <= last; step++) {
        Metrics metrics = after(earlier + 10.0 * (step - first + 1));
        study_report_step(study, &attempt, step, &metrics);
    }
}

static void interrupt(double seconds, const char *log) {
    Metrics metrics = after(seconds);
    study_tell_interrupted(study, &attempt, &(AttemptResult){.metrics = &metrics, .log = log},
                           "allocation");
}

static void complete(double seconds, const char *log) {
    Metrics metrics = after(seconds);
    cJSON *attributes = test_json("{'dir': '/runs/1', 'sizes': [1, 2]}");
    AttemptResult result = {.metrics = &metrics, .log = log, .attributes = attributes};
    assert_int_equal(study_tell(study, &attempt, &result), TRIAL_COMPLETE);
    cJSON_Delete(attributes);
}

#define assert_rows(sql, expected) assert_string_equal(staged_query(sql), expected)
#define CURVE "SELECT step, CAST(seconds AS INTEGER) FROM curves"

TEST(attempts_from_checkpoints_make_one_curve_log_and_time) {
    start_run(STAGED_EXPERIMENT);
    report_steps(1, 3);
    interrupt(35, "one\n");
    assert_true(study_ask(study, 1, 0, &attempt));
    report_steps(3, 4);
    interrupt(57, "one\ntwo\n");
    end_run();
    start_run(STAGED_EXPERIMENT);
    assert_int_equal(attempt.queued.earlier.count, 2);
    assert_rows("SELECT length(log) FROM logs", "8");
    report_steps(5, 5);
    complete(68, "one\ntwo\nthree\n");
    end_run();
    assert_rows(CURVE, "1,10;2,20;3,45;4,55;5,67");
    assert_rows("SELECT trial, seconds, substr(log, 9, 5) FROM results JOIN logs USING (trial)",
                "1,68,three");
    assert_rows("SELECT seconds FROM interruptions", "35;22");
    assert_rows("SELECT * FROM attributes", "1,dir,/runs/1;1,sizes,\"[1,2]\"");
}

TEST(an_attempt_that_starts_over_replaces_the_curve_and_time) {
    start_run(STAGED_EXPERIMENT);
    report_steps(1, 3);
    interrupt(35, NULL);
    end_run();
    start_run(STAGED_EXPERIMENT);
    report_steps(1, 2);
    complete(21, NULL);
    assert_true(study_ask(study, 1, 0, &attempt));
    interrupt(5, NULL);
    assert_true(study_ask(study, 1, 0, &attempt));
    complete(7, NULL);
    end_run();
    assert_rows(CURVE, "1,10;2,20");
    assert_rows("SELECT seconds FROM results", "21;7");
}

TEST(a_killed_attempt_counts_until_its_last_step) {
    for (int first = 1; first <= 3; first += 2) {
        if (fork() == 0) {
            start_run(STAGED_EXPERIMENT);
            report_steps(first, first + 1);
            store_commit(study->store, &search.error);
            raise(SIGKILL);
        }
        wait(NULL);
    }
    start_run(STAGED_EXPERIMENT);
    assert_int_equal(attempt.queued.master_deaths, 2);
    assert_int_equal(attempt.queued.earlier.last_step, 4);
    assert_close(attempt.queued.earlier.seconds, 40, 0);
    complete(41, NULL);
    end_run();
    assert_rows(CURVE, "1,10;2,20;3,30;4,40");
}

TEST(lost_workers_add_up_over_runs) {
    for (int run = 0; run < 3; run++) {
        start_run(STAGED_EXPERIMENT);
        assert_int_equal(attempt.trial, 1);
        study_tell_lost(study, &attempt);
        end_run();
    }
    assert_rows("SELECT trial, reason FROM failures", "1,every worker that ran it was lost");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(attempts_from_checkpoints_make_one_curve_log_and_time),
        scratch_test(an_attempt_that_starts_over_replaces_the_curve_and_time),
        scratch_test(a_killed_attempt_counts_until_its_last_step),
        scratch_test(lost_workers_add_up_over_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
