// The scheduler, on a pool with a virtual clock.
#include "common/base/json.h"
#include "master/scheduler/scheduler.h"
#include "tests/master/store/staged_search.h"
#include "tests/support/scripted_pool.h"

#include <math.h>

#define SEARCH(members) STAGED_EXPERIMENT ", 'search': {'surrogate': 'random', " members "}"
#define STATES "select state, count(*) from results group by 1 order by 1"

typedef struct {
    bool succeeded;
    SearchOutcome outcome;
    Error error;
    double seconds, busy_seconds;
    int attempts;
} ScriptedSearch;

typedef void Variation(int trial, int count, double x, ScriptedAttempt *attempt);

typedef struct {
    Variation *variation;
    int attempts;
} ScriptState;

// A trial takes a minute and its loss is x, unless the variation says otherwise.
static void script(void *context, int trial, const cJSON *parameters, ScriptedAttempt *attempt) {
    ScriptState *progress = context;
    double x = cJSON_GetNumberValue(json_get(parameters, "x"));
    attempt->seconds = 60;
    metrics_set(&attempt->metrics, "loss", x);
    progress->attempts++;
    if (progress->variation != NULL) {
        progress->variation(trial, progress->attempts, x, attempt);
    }
}

static ScriptedSearch run_search(const char *experiment, int workers, Variation *variation) {
    StagedSearch search;
    staged_prepare(&search, experiment);
    ScriptState progress = {.variation = variation};
    JobLimits limits = job_limits_make(search.experiment, 0, INFINITY);
    SchedulerPlan plan = {
        .experiment = search.experiment,
        .data = &search.data,
        .store_path = STAGED_STORE,
        .pool = scripted_pool_create(workers, script, &progress, false),
        .limits = &limits,
        .quiet = true,
    };
    ScriptedSearch run = {0};
    run.succeeded = scheduler_run(&plan, &run.outcome, &run.error);
    run.seconds = plan.pool->now(plan.pool);
    run.busy_seconds = scripted_pool_busy_seconds(plan.pool);
    run.attempts = progress.attempts;
    plan.pool->close(plan.pool);
    staged_close(&search);
    return run;
}

static void first_is_slow(int trial, int count, double x, ScriptedAttempt *attempt) {
    (void)count, (void)x;
    attempt->seconds = trial == 1 ? 600 : 60;
}

TEST(no_worker_waits_for_another) {
    ScriptedSearch run = run_search(SEARCH("'trials': 31"), 4, first_is_slow);
    assert_ok(run.succeeded, &run.error);
    assert_int_equal(run.outcome.reason, STOP_TRIALS);
    assert_close(run.seconds, 600, 1e-9);
    assert_close(run.busy_seconds, 4 * 600, 1e-9);
    assert_string_equal(staged_query(STATES), "complete,31");
}

TEST(no_trial_starts_that_is_unlikely_to_finish) {
    ScriptedSearch run = run_search(SEARCH("'time': 170"), 3, NULL);
    assert_ok(run.succeeded, &run.error);
    assert_int_equal(run.outcome.reason, STOP_TIME);
    assert_string_equal(staged_query(STATES), "complete,6");
    // A resumed search remembers how long they take.
    assert_int_equal(run_search(SEARCH("'time': 50"), 3, NULL).attempts, 0);
}

TEST(a_trial_that_overruns_is_interrupted_and_comes_first_next_time) {
    run_search(SEARCH("'time': 130"), 2, first_is_slow);
    assert_string_equal(staged_query(STATES), "complete,2;interrupted,1");
    assert_int_equal(run_search(SEARCH("'trials': 3"), 2, NULL).attempts, 1);
    assert_string_equal(staged_query(STATES), "complete,3");
}

TEST(initial_configurations_come_first_and_only_once) {
#define INITIAL "'initial': [{'x': 0.25, 'kind': 'b'}, {'x': 0.5, 'kind': 'a'}]"
    run_search(SEARCH("'trials': 1, " INITIAL), 3, NULL);
    run_search(SEARCH("'trials': 9, " INITIAL), 3, NULL);
    assert_string_equal(staged_query("select trial, kind from results where x in (0.25, 0.5)"),
                        "1,b;2,a");
}

static void most_fail_at_once(int trial, int count, double x, ScriptedAttempt *attempt) {
    (void)count, (void)x;
    if (trial > 1) {
        *attempt = (ScriptedAttempt){.seconds = 1, .failure = "out of memory"};
    }
}

TEST(quick_failures_wait_for_a_slow_success_before_the_search_gives_up) {
    ScriptedSearch run = run_search(SEARCH("'trials': 15"), 2, most_fail_at_once);
    assert_ok(run.succeeded, &run.error);
    assert_string_equal(staged_query(STATES), "complete,1;failed,14");
    // A later run in which nothing works does not spend the rest of the budget.
    run = run_search(SEARCH("'trials': 400"), 1, most_fail_at_once);
    assert_false(run.succeeded);
    assert_contains(run.error.message, "out of memory");
    assert_int_equal(run.attempts, 10);
}

static void disk_fills_up(int trial, int count, double x, ScriptedAttempt *attempt) {
    (void)count, (void)x;
    attempt->failure = trial > 5 ? "no space left" : NULL;
}

TEST(an_outage_stops_the_search_and_keeps_the_budget) {
    ScriptedSearch run = run_search(SEARCH("'trials': 200"), 1, disk_fills_up);
    assert_false(run.succeeded);
    assert_int_equal(run.outcome.reason, STOP_FAILURES);
    assert_contains(run.error.message, "20 trials failed in a row");
    assert_string_equal(staged_query(STATES), "complete,5;failed,20");
}

static void few_succeed(int trial, int count, double x, ScriptedAttempt *attempt) {
    (void)count;
    attempt->failure = trial > 1 && x > 0.15 ? "diverged" : NULL;
}

TEST(a_space_that_mostly_fails_is_no_outage) {
    ScriptedSearch run = run_search(SEARCH("'trials': 600"), 1, few_succeed);
    assert_int_equal(run.outcome.reason, STOP_TRIALS);
}

TEST(a_search_stops_at_its_target_and_stays_stopped) {
    const char *experiment = SEARCH("'trials': 500, 'target': {'loss': 0.05}");
    assert_int_equal(run_search(experiment, 1, NULL).outcome.reason, STOP_TARGET);
    assert_string_equal(staged_query("select trial = (select max(trial) from results) from results"
                                     " where loss <= 0.05"),
                        "1");
    assert_int_equal(run_search(experiment, 1, NULL).attempts, 0);
}

static void improves_until_the_sixth(int trial, int count, double x, ScriptedAttempt *attempt) {
    (void)count, (void)x;
    metrics_set(&attempt->metrics, "loss", trial == 3 ? 9 : fmax(6 - trial, 0));
}

TEST(patience_counts_from_the_last_improvement_across_resumptions) {
    run_search(SEARCH("'trials': 8, 'patience': 4"), 1, improves_until_the_sixth);
    ScriptedSearch run = run_search(SEARCH("'patience': 4"), 1, improves_until_the_sixth);
    assert_int_equal(run.outcome.reason, STOP_PATIENCE);
    assert_string_equal(staged_query(STATES), "complete,10");
}

static void one_worker_is_broken(int trial, int count, double x, ScriptedAttempt *attempt) {
    (void)trial, (void)count, (void)x;
    if (attempt->worker == 3) {
        *attempt = (ScriptedAttempt){.seconds = 1, .failure = "no such GPU"};
    }
}

TEST(a_broken_worker_does_not_spend_the_budget) {
    ScriptedSearch run = run_search(SEARCH("'trials': 100"), 4, one_worker_is_broken);
    assert_ok(run.succeeded, &run.error);
    assert_int_equal(run.outcome.complete + run.outcome.failed, 100);
    assert_in_range(run.outcome.failed, 10, 20);
}

static void some_lose_their_worker(int trial, int count, double x, ScriptedAttempt *attempt) {
    (void)trial, (void)x;
    attempt->loses_worker = count % 5 == 0;
}

TEST(lost_workers_cost_no_trial_until_none_is_left) {
    ScriptedSearch run = run_search(SEARCH("'trials': 12"), 3, some_lose_their_worker);
    assert_ok(run.succeeded, &run.error);
    assert_string_equal(staged_query(STATES), "complete,12");
    run = run_search(SEARCH("'trials': 50"), 2, some_lose_their_worker);
    assert_false(run.succeeded);
    assert_int_equal(run.outcome.reason, STOP_NO_WORKERS);
    assert_string_equal(staged_query(STATES), "complete,20;interrupted,1");
}

static void with_curve(int trial, int count, double x, ScriptedAttempt *attempt) {
    (void)trial, (void)count, (void)x;
    attempt->steps = 10;
}

TEST(pruning_saves_time_and_keeps_the_best) {
    ScriptedSearch run = run_search(SEARCH("'trials': 60, 'pruner': 'asha'"), 4, with_curve);
    assert_true(run.busy_seconds < 60 * 60 / 2.0);
    assert_string_equal(staged_query("select state from results order by x limit 1"), "complete");
    assert_string_equal(staged_query("select distinct state from pareto"), "complete");
    assert_string_equal(staged_query("select distinct (select max(step) from curves c where"
                                     " c.trial = r.trial) from results r where state = 'pruned'"
                                     " order by 1"),
                        "1;3;9");
}

static void only_the_first_run_is_good(int trial, int count, double x, ScriptedAttempt *attempt) {
    (void)count, (void)x;
    attempt->steps = 10;
    metrics_set(&attempt->metrics, "loss", trial <= 8 ? 1 : trial == 9 ? 2 : NAN);
}

TEST(a_resumed_pruner_remembers_and_stops_a_diverged_trial) {
    run_search(SEARCH("'trials': 8"), 1, only_the_first_run_is_good);
    ScriptedSearch run =
        run_search(SEARCH("'trials': 10, 'pruner': 'median'"), 1, only_the_first_run_is_good);
    assert_string_equal(staged_query(STATES), "complete,8;failed,1;pruned,1");
    assert_close(run.seconds, 12, 1e-9);
}

static void half_of_the_space_fails(int trial, int count, double x, ScriptedAttempt *attempt) {
    (void)trial, (void)count;
    metrics_set(&attempt->metrics, "loss", fabs(x - 0.7));
    attempt->failure = x < 0.5 ? "crashed" : NULL;
}

TEST(the_surrogate_learns_to_avoid_failures) {
    run_search(STAGED_EXPERIMENT ", 'search': {'trials': 50}", 1, half_of_the_space_fails);
    assert_string_equal(
        staged_query("select count(*) < 8 from results where trial > 20 and state = 'failed'"),
        "1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(no_worker_waits_for_another),
        scratch_test(no_trial_starts_that_is_unlikely_to_finish),
        scratch_test(a_trial_that_overruns_is_interrupted_and_comes_first_next_time),
        scratch_test(initial_configurations_come_first_and_only_once),
        scratch_test(quick_failures_wait_for_a_slow_success_before_the_search_gives_up),
        scratch_test(an_outage_stops_the_search_and_keeps_the_budget),
        scratch_test(a_space_that_mostly_fails_is_no_outage),
        scratch_test(a_search_stops_at_its_target_and_stays_stopped),
        scratch_test(patience_counts_from_the_last_improvement_across_resumptions),
        scratch_test(a_broken_worker_does_not_spend_the_budget),
        scratch_test(lost_workers_cost_no_trial_until_none_is_left),
        scratch_test(pruning_saves_time_and_keeps_the_best),
        scratch_test(a_resumed_pruner_remembers_and_stops_a_diverged_trial),
        scratch_test(the_surrogate_learns_to_avoid_failures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
