#include "common/base/text.h"
#include "tests/end_to_end/results/example_store.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

static void assert_same_output(const char *command, const char *other) {
    char *expected = text_copy(shell_ok("%s", other));
    assert_non_null(strchr(expected, '\n'));
    assert_string_equal(shell_ok("%s", command), expected);
    free(expected);
}

TEST(the_manual_s_commands_and_recipes_run) {
    assert_int_equal(search_example("--store genome-a.db").status, 0);
    char *page = read_text(WFHPS_SOURCE_DIR "/docs/store.md");
    int commands = 0;
    for (const char *at = page; (at = strstr(at, "\n| `wfhps ")); commands++) {
        at += strlen("\n| `");
        shell_ok("%.*s", (int)strcspn(at, "`"), at);
    }
    int recipes = 0;
    for (const char *at = page; (at = strstr(at, "```sql\n")); recipes++) {
        at += strlen("```sql\n");
        char *sql = text_format("%.*s", (int)strcspn(at, "`"), at);
        write_text("recipe.sql", sql);
        free(sql);
        assert_contains(shell_ok("wfhps query genome-a.db \"$(cat recipe.sql)\" --format jsonl"),
                        "{");
    }
    free(page);
    assert_true(commands >= 7 && recipes >= 9);
}

TEST(commands_show_the_views_and_change_nothing) {
    assert_int_equal(search_example("").status, 0);
    shell_ok("cp e.db before");
    assert_same_output("wfhps pareto e.db --format csv",
                       "wfhps query e.db 'select * from pareto' --format csv");
    const char *best = shell_ok("wfhps best e.db --format jsonl");
    assert_contains(best, "{\"objective\": \"roc_auc\", \"trial\": ");
    assert_contains(best, "}\n{\"objective\": \"accuracy\", \"trial\": ");
    assert_contains(shell_ok("wfhps importance e.db --format csv"),
                    "objective,parameter,importance,best_near\nroc_auc,learning_rate,0.9");
    const char *status = shell_ok("wfhps status e.db");
    assert_contains(status, "30 of 30 finished");
    assert_contains(status, "status 3");

    static const char *const misuses[] = {
        "query e.db 'delete from _trials'",
        "query e.db 'selec 1'",
        "report e.db",
        "report e.db -o e.db",
        "export e.db --to ray -o x",
        "export e.db -o x",
        "export e.db --to optuna -o e.db",
    };
    for (int i = 0; i < COUNT_OF(misuses); i++) {
        assert_int_equal(shell_run("wfhps %s", misuses[i]).status, 2);
    }
    shell_ok("cmp e.db before");
    assert_contains(shell_run("wfhps best missing.db").err, "missing.db: No such file");
    assert_contains(shell_run("wfhps status e.json").err, "not a wfhps store");
    assert_string_equal(shell_ok("ls"), "before\ne.db\ne.json\n");
}

TEST(status_tells_a_live_search_from_a_dead_one) {
    write_script_experiment(WAIT_FOR_GO REPORT_X, "'trials': 2, 'pruner': 'auto'");
    pid_t master = background_start(SEARCH " --workers 1");
    await_query("select state from results", "running");
    assert_contains(shell_ok("wfhps status e.db --format json"), "\"state\": \"live\"");
    // The watcher ends by itself once it has seen the search die.
    const char *seen =
        shell_ok("wfhps status e.db --watch | { read -r _; kill -9 %d; cat; }", master);
    assert_contains(seen, "1 running");
    assert_contains(seen, "dead: process");
    // This program cannot be paused.
    assert_contains(seen, "0 running, 1 interrupted");
    assert_int_equal(background_wait(), 128 + SIGKILL);
    await_no_processes();
}

TEST(status_knows_that_a_built_in_model_may_be_paused) {
    write_branin_experiment(600, "'trials': 1, 'pruner': 'auto'");
    pid_t master = background_start(SEARCH " --workers 1");
    await_query("select state from results", "running");
    kill(master, SIGTERM);
    assert_int_equal(background_wait(), 1);
    assert_contains(shell_ok("wfhps status e.db"), "1 paused or interrupted");
}

TEST(a_search_changes_its_objectives_and_choices) {
    assert_int_equal(search_example("").status, 0);
    ShellResult resumed =
        search_example("--set search.trials=36 --set 'space.hidden_size.values=[100]'"
                       " --set 'objectives={\"accuracy\": \"maximize\"}'");
    assert_int_equal(resumed.status, 0);
    assert_string_equal(query("select count(*), sum(hidden_size = 100) from results"), "36,6");
    assert_string_equal(query("select objective, hidden_size from best"), "accuracy,100");
    ShellResult refused = search_example("--set objectives.f1=maximize");
    assert_int_equal(refused.status, 2);
    assert_contains(refused.err, "did not report \"f1\"");
}

TEST(an_export_warm_starts_another_search) {
    static const char grid[] =
        "--set 'space.learning_rate={\"type\": \"ordinal\", \"values\": [0.001, 0.01]}'";
    char *options = text_format("%s --set search.trials=5", grid);
    assert_int_equal(search_example(options).status, 0);
    free(options);
    static const char *const peers[] = {"deephyper", "optuna"};
    for (int i = 0; i < COUNT_OF(peers); i++) {
        shell_ok("wfhps export e.db --to %s -o history", peers[i]);
        options = text_format("%s --set search.warm_start=history --store %s.db", grid, peers[i]);
        ShellResult result = search_example(options);
        free(options);
        assert_contains(result.err, "warm start: 5 trials");
        // Of the eight configurations, only those that the first search left.
        assert_string_equal(
            shell_ok("wfhps query %s.db 'select count(*) n from results' --format csv", peers[i]),
            "n\n3\n");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        search_test(the_manual_s_commands_and_recipes_run),
        search_test(commands_show_the_views_and_change_nothing),
        search_test(status_tells_a_live_search_from_a_dead_one),
        search_test(status_knows_that_a_built_in_model_may_be_paused),
        search_test(a_search_changes_its_objectives_and_choices),
        search_test(an_export_warm_starts_another_search),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
