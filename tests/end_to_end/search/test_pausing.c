// `pruner: auto` with real processes that are paused and continued.
#include "common/base/text.h"
#include "tests/end_to_end/search/searching.h"

#include <stdlib.h>
#include <string.h>

// Saves after every step, and exits with success on SIGTERM, as a careful program would.
#define CHECKPOINTING                                                                              \
    "trap 'stop=1' TERM\n"                                                                         \
    "step=$(cat \"$WFHPS_DIR/step\" 2>/dev/null || echo 0)\n"                                      \
    "while [ $step -lt 12 ]; do\n"                                                                 \
    "  [ -z \"$stop\" ] || exit 0\n"                                                               \
    "  step=$((step + 1)); echo $step > \"$WFHPS_DIR/step\"\n"                                     \
    "  echo \"wfhps: {\\\"step\\\": $step, \\\"epoch\\\": $step, \\\"loss\\\": $1}\"\n"            \
    "  sleep 0.02\n"                                                                               \
    "done\n"

#define FINISHED "select count(*) from results where state in ('complete', 'pruned')"
#define PAUSED                                                                                     \
    "select count(*) from results r where state = 'interrupted' and (select reason from "          \
    "interruptions where trial = r.trial order by started desc) = 'paused'"

TEST(a_paused_program_is_never_taken_for_complete) {
    write_script_experiment(CHECKPOINTING, "'trials': 24, 'pruner': 'auto'");
    shell_ok(SEARCH " --workers 3 --set model.resumes=true");
    assert_string_equal(query(FINISHED), "24");
    assert_string_equal(query("select distinct epoch from results where state = 'complete'"), "12");
    assert_string_equal(query("select count(*) > 0 from results where state = 'pruned'"), "1");
    assert_string_equal(query("select count(*) - count(distinct trial * 100 + step) from curves"),
                        "0");
    await_no_processes();
}

// The second trial is told to pause at step 2, but reports its last before it leaves. Its next
// attempt has nothing to add.
#define OVERRUNNING                                                                                \
    "report() { echo \"wfhps: {\\\"step\\\": $1, \\\"loss\\\": $2}\"; }\n"                         \
    "[ ! -e \"$WFHPS_DIR/done\" ] || exit 0\n"                                                     \
    "trap 'stop=1' TERM\n"                                                                         \
    "report 1 $WFHPS_TRIAL; report 2 $WFHPS_TRIAL\n"                                               \
    "while [ $WFHPS_TRIAL = 2 ] && [ -z \"$stop\" ]; do sleep 0.01; done\n"                        \
    "report 30 -$WFHPS_TRIAL; touch \"$WFHPS_DIR/done\"\n"

TEST(a_program_that_ran_to_its_end_before_it_paused_keeps_its_result) {
    write_script_experiment(OVERRUNNING, "'trials': 10, 'pruner': 'auto', 'target': {'loss': -2}");
    shell_ok(SEARCH " --workers 1 --set model.resumes=true");
    assert_string_equal(query("select count(*) from interruptions where reason = 'paused'"), "1");
    assert_string_equal(query("select trial from best"), "2");
}

TEST(a_built_in_model_is_paused_and_repeats_exactly) {
    write_branin_experiment(0, "'trials': 40, 'pruner': 'auto'");
    const char *options = "--set search.surrogate=gp --set model.steps=20 --set model.noise=0.5";
    shell_ok(SEARCH " --workers 1 %s --store other.db && " SEARCH " --workers 1 %s", options,
             options);
    assert_string_equal(query(FINISHED), "40");
    assert_string_equal(query("select distinct max(step) from curves join results using (trial) "
                              "where state = 'complete' group by trial"),
                        "20");
    assert_string_equal(query("select count(*) < 40 * 20 * 0.7 from curves"), "1");
    shell_ok("for store in e other; do wfhps query $store.db 'select trial, state, x1, value from "
             "results' > $store.txt; done; cmp e.txt other.txt");
}

TEST(a_worker_whose_trials_are_paused_has_not_failed) {
    write_branin_experiment(0.02, "'trials': 40, 'pruner': 'auto'");
    ShellResult result = shell_run(SEARCH " --workers 2 --set model.steps=20 --set model.noise=20");
    assert_int_equal(result.status, 0);
    assert_null(strstr(result.err, "has failed"));
    assert_string_equal(query("select count(*) > 0 from interruptions"), "1");
}

TEST(a_resumed_search_whose_budget_is_spent_leaves_no_trial_paused) {
    const char *const budgets[] = {"trials=1", "steps=1"};
    write_branin_experiment(0.05, "'trials': 100000, 'pruner': 'auto'");
    for (int i = 0; i < COUNT_OF(budgets); i++) {
        shell_ok("rm -rf e.db*");
        do {
            shell_ok(SEARCH " --workers 1 --set model.steps=20 --set search.time=0.3");
        } while (text_equal(query(PAUSED), "0"));
        shell_ok(SEARCH " --workers 1 --set model.steps=20 --set search.%s", budgets[i]);
        assert_string_equal(query(PAUSED), "0");
    }
}

TEST(a_cost_that_is_never_reported_draws_a_warning) {
    write_script_experiment("echo 'wfhps: {\"loss\": 1, \"price\": 2}'\n", "'trials': 2");
    ShellResult result = shell_run(SEARCH " --workers 1 --set search.cost=prize");
    assert_non_null(strstr(result.err, "search.cost is \"prize\""));
    result = shell_run(SEARCH " --workers 1 --set search.cost=price --store other.db");
    assert_int_equal(result.status, 0);
    assert_null(strstr(result.err, "search.cost"));
}

static void write_network_experiment(int epochs, const char *search) {
    char *text = text_format(
        "{'model': {'type': 'gcn', 'hidden_size': 32, 'ensemble': 1, 'dropout': 0.2, 'batch_size': "
        "8,"
        " 'keep': 'last', 'patience': 0, 'epochs': %d}, 'data': {'simulate': {'jobs': 8, 'runs': "
        "60}},"
        " 'space': {'learning_rate': {'type': 'float', 'low': 1e-4, 'high': 0.03, 'log': true}},"
        " 'objectives': {'loss': 'minimize'}, 'search': {'surrogate': 'random', %s}}",
        epochs, search);
    write_json("e.json", text);
    free(text);
}

// Every step and complete result of e.db is also one of unbroken.db, to the last digit.
static void assert_as_unbroken(void) {
    shell_ok("for store in e unbroken; do wfhps query $store.db \"select trial, step, loss from "
             "curves union all select trial, 0, loss from results where state = 'complete'\" "
             "--format csv | sort > $store.txt; done; test -z \"$(comm -23 e.txt unbroken.txt)\"");
    assert_string_equal(query("select distinct count(*) = max(step) from curves group by trial"),
                        "1");
    shell_ok("test ! -e e.db-trials");
}

#define CONTINUED                                                                                  \
    "select count(*) > 0 from results join interruptions using (trial) where state = 'complete'"

TEST(paused_networks_go_on_from_their_epochs) {
    write_network_experiment(40, "'trials': 16, 'pruner': 'auto'");
    // Whether a search continues any trial depends on its seed and on the workers' timing.
    for (int seed = 1; seed == 1 || text_equal(query(CONTINUED), "0"); seed++) {
        assert_in_range(seed, 1, 20);
        shell_ok("rm -rf e.db* unbroken.db*");
        shell_ok(SEARCH " --workers 1 --set seed=%d --store unbroken.db --set search.pruner=none",
                 seed);
        shell_ok(SEARCH " --workers 2 --set seed=%d", seed);
        assert_string_equal(query(FINISHED), "16");
        assert_as_unbroken();
    }
}

// An attempt that starts again replaces the first step, and with it that step's time.
#define FIRST_STEP_SECONDS "select seconds from curves where step = 1"

static void interrupt_and_resume(const char *meddling, bool goes_on) {
    shell_ok("rm -rf e.db*");
    for (int turn = 1; turn == 1 || !*query(FIRST_STEP_SECONDS); turn++) {
        shell_ok(SEARCH " --workers 1 --set search.time=%g", 0.05 * turn);
    }
    assert_string_equal(query("select state from results"), "interrupted");
    char *seconds = text_copy(query(FIRST_STEP_SECONDS));
    shell_ok("cd e.db-trials/0/1 && test -s wfhps.checkpoint && %s", meddling);
    shell_ok(SEARCH " --workers 1");
    assert_string_equal(query(CONTINUED), "1");
    assert_int_equal(text_equal(query(FIRST_STEP_SECONDS), seconds), goes_on);
    assert_as_unbroken();
    free(seconds);
}

TEST(an_interrupted_network_goes_on_unless_its_checkpoint_is_torn) {
    write_network_experiment(1900, "'trials': 1");
    shell_ok(SEARCH " --workers 1 --store unbroken.db");
    interrupt_and_resume("true", true);
    interrupt_and_resume("truncate -s -8 wfhps.checkpoint", false);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        search_test(a_paused_program_is_never_taken_for_complete),
        search_test(a_program_that_ran_to_its_end_before_it_paused_keeps_its_result),
        search_test(a_built_in_model_is_paused_and_repeats_exactly),
        search_test(a_worker_whose_trials_are_paused_has_not_failed),
        search_test(a_resumed_search_whose_budget_is_spent_leaves_no_trial_paused),
        search_test(a_cost_that_is_never_reported_draws_a_warning),
        search_test(paused_networks_go_on_from_their_epochs),
        search_test(an_interrupted_network_goes_on_unless_its_checkpoint_is_torn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
