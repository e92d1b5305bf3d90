// The study's decisions by themselves: no pool, no signals and, but for one test, no store.
#include "common/base/json.h"
#include "master/study/stop.h"
#include "tests/master/store/staged_search.h"

#include <math.h>

#define SEARCH(members) STAGED_EXPERIMENT ", 'search': {" members "}"

static Study *open_study(StagedSearch *search, const char *members, const char *store_path) {
    staged_prepare(search, members);
    Study *study = study_open(search->experiment, &search->data, store_path, &search->error);
    assert_ok(study, &search->error);
    return study;
}

static void close_study(StagedSearch *search, Study *study) {
    assert_ok(study_close(study, "trials", 0, &search->error), &search->error);
    staged_close(search);
}

static Metrics loss_of(const Study *study, const TrialAttempt *attempt) {
    cJSON *parameters = study_parameters(study, attempt);
    Metrics metrics = {0};
    metrics_set(&metrics, "loss", fabs(cJSON_GetNumberValue(json_get(parameters, "x")) - 0.3));
    metrics_set(&metrics, "seconds", 1);
    cJSON_Delete(parameters);
    return metrics;
}

TEST(asking_and_telling_finds_the_minimum_within_the_budget) {
    StagedSearch search;
    Study *study = open_study(&search, SEARCH("'trials': 25"), NULL);
    double best = INFINITY;
    int asked = 0;
    while (study_stop_reason(study) == STOP_NONE) {
        TrialAttempt attempt;
        assert_true(study_ask(study, 1, 0, &attempt));
        assert_int_equal(attempt.trial, ++asked);
        Metrics metrics = loss_of(study, &attempt);
        best = fmin(best, metrics_get(&metrics, "loss"));
        assert_int_equal(study_tell(study, &attempt, &(AttemptResult){.metrics = &metrics}),
                         TRIAL_COMPLETE);
    }
    assert_int_equal(study_stop_reason(study), STOP_TRIALS);
    assert_int_equal(asked, 25);
    assert_true(best < 0.02);
    close_study(&search, study);
}

TEST(a_trial_that_is_told_to_stop_ends_as_pruned) {
    StagedSearch search;
    Study *study =
        open_study(&search, SEARCH("'trials': 30, 'surrogate': 'random', 'pruner': 'asha'"), NULL);
    int pruned = 0;
    for (TrialAttempt attempt; study_stop_reason(study) == STOP_NONE;) {
        assert_true(study_ask(study, 1, 0, &attempt));
        Metrics metrics = loss_of(study, &attempt);
        bool stopped = false;
        for (int step = 1; step <= 10 && !stopped; step++) {
            stopped = study_report_step(study, &attempt, step, &metrics);
        }
        assert_int_equal(study_tell(study, &attempt, &(AttemptResult){.metrics = &metrics}),
                         stopped ? TRIAL_PRUNED : TRIAL_COMPLETE);
        pruned += stopped;
    }
    assert_in_range(pruned, 10, 29);
    close_study(&search, study);
}

TEST(a_failed_or_lost_attempt_is_asked_for_again) {
    StagedSearch search;
    Study *study = open_study(&search, SEARCH("'trials': 5, 'retries': 1"), STAGED_STORE);
    AttemptResult crash = {.metrics = &(Metrics){0}, .failure = "crashed"};
    TrialAttempt attempt;
    assert_true(study_ask(study, 1, 0, &attempt));
    study_tell_lost(study, &attempt);
    assert_true(study_ask(study, 1, 0, &attempt));
    assert_int_equal(study_tell(study, &attempt, &crash), TRIAL_INTERRUPTED);
    assert_true(study_ask(study, 1, 0, &attempt));
    assert_int_equal(study_tell(study, &attempt, &crash), TRIAL_FAILED);
    close_study(&search, study);
    assert_string_equal(staged_query("select trial, reason from failures"), "1,crashed");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(asking_and_telling_finds_the_minimum_within_the_budget),
        scratch_test(a_trial_that_is_told_to_stop_ends_as_pruned),
        scratch_test(a_failed_or_lost_attempt_is_asked_for_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
