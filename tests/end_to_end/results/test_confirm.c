// wfhps confirm, on a program whose searched results were luck.
#include "common/base/text.h"
#include "tests/end_to_end/search/searching.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define CONFIRM "wfhps confirm e.json"

// The truth is k, with noise below 0.5 that depends on the seed. In the search, 3 looks best.
static const char PROGRAM[] =
    "echo $1 $WFHPS_SEED $WFHPS_TRIAL >>runs; [ ! -e \"$WFHPS_DIR/used\" ] || exit 9\n"
    "[ -e hold ] && [ $(wc -l <runs) -gt 8 ] && touch held && sleep 60\n"
    "[ -e broken ] && [ $1 = 1 ] && [ $((WFHPS_TRIAL % 1000)) = 2 ] && echo diverged && exit 1\n"
    "touch \"$WFHPS_DIR/used\"; loss=$1.$((WFHPS_SEED / $1 % 400 + 100))\n"
    "[ $WFHPS_TRIAL -lt 100 ] && [ $1 = 3 ] && loss=0.5\n"
    "echo \"wfhps: {\\\"loss\\\": $loss, \\\"size\\\": -$1}\"\n";

static void search(const char *options) {
    write_text("trial.sh", PROGRAM);
    write_json("e.json", "{'model': {'type': 'command', 'run': ['sh', 'trial.sh', '{k}']},"
                         " 'space': {'k': {'type': 'int', 'low': 1, 'high': 4}},"
                         " 'objectives': {'loss': 'minimize'},"
                         " 'search': {'initial': [{'k': 1}, {'k': 2}, {'k': 3}, {'k': 4}]}}");
    shell_ok(SEARCH " --workers 1 %s && cp runs searched", options);
}

TEST(the_true_winner_comes_first_and_the_search_is_untouched) {
    search("");
    const char *dump = "wfhps query e.db 'select * from results, runs, workers'";
    shell_ok("%s >before", dump);
    assert_string_equal(shell_ok("mpirun -n 3 " CONFIRM " --top 3 --repeats 4 --format csv 2>notes"
                                 " | cut -d, -f1,2,6"),
                        "trial,objective,repeats\n1,loss,4\n2,loss,4\n3,loss,4\n");
    assert_contains(shell_ok("cat notes"), "Trial 1 wins, and is distinguishable");
    shell_ok("%s | cmp - before", dump);
    assert_string_equal(query("select count(*), count(distinct seed), sum(loss between trial and "
                              "trial + 0.5) from confirmations where state = 'complete'"),
                        "12,4,12");
    assert_string_equal(shell_ok("cut -d' ' -f2 runs | sort -u | wc -l"), "8\n");
    assert_string_equal(shell_ok("cut -d' ' -f3 runs | sort -u | wc -l"), "16\n");
    assert_contains(shell_run("wfhps best e.db").err,
                    "Trial 3 had 0.5 in the search, but averages 3.");

    assert_null(strstr(shell_run("wfhps best e.db").err, "has not been run again"));

    shell_ok(CONFIRM " --top 3 --repeats 5");
    assert_string_equal(shell_ok("wc -l <runs"), "19\n");
}

TEST(a_best_trial_that_was_not_run_again_is_named) {
    search("");
    shell_ok(CONFIRM " --trial 2 --repeats 2 && wfhps report e.db -o page.html");
    const char *remark = "best, trial 3, has not been run again.";
    assert_contains(shell_run("wfhps best e.db").err, remark);
    shell_ok("grep -q '%s' page.html", remark);
}

TEST(a_race_stops_when_the_losers_are_clear_and_resumes) {
    search("--set search.grace=0.1");
    write_text("hold", "");
    pid_t process = background_start(CONFIRM " --workers 1");
    await_shell("[ -e held ]");
    kill(process, SIGTERM);
    assert_int_equal(background_wait(), 0);
    assert_string_equal(query("select sum(state = 'complete') from confirmations"), "4");
    assert_contains(shell_ok("rm hold; " CONFIRM), "Trial 1 wins, and is distinguishable");
    assert_string_equal(query("select count(*) + 5 from confirmations"),
                        shell_ok("printf %%s $(wc -l <runs)"));
    assert_string_equal(query("select count(*) < 30 from confirmations"), "1");
}

TEST(a_trial_that_fails_on_a_fresh_seed_is_named_and_does_not_win) {
    search("");
    const char *out = shell_ok("touch broken; " CONFIRM " --repeats 3");
    assert_contains(out, "Trial 2 wins");
    assert_contains(out, "Trial 2 is {\"k\":2}");
    assert_contains(out, "Trial 1 failed on 1 of 3 seeds");
    assert_contains(query("select error from confirmations where state = 'failed'"), "diverged");
    assert_contains(shell_ok("rm broken; " CONFIRM " --repeats 3"), "Trial 1 wins");
}

TEST(a_front_is_confirmed_from_end_to_end_with_the_options_of_the_search) {
    search("--set objectives.size=minimize");
    assert_string_equal(shell_ok(CONFIRM " --top 2 --repeats 2 --format csv | cut -d, -f1,2"),
                        "trial,objective\n3,loss\n3,size\n4,loss\n4,size\n");
    ShellResult changed = shell_run(CONFIRM " --set model.run.0=bash");
    assert_int_equal(changed.status, 2);
    assert_contains(changed.err, "not comparable");
    assert_contains(shell_run("wfhps confirm e.db").err,
                    "is a store, and this command takes an experiment file; its search had e.json");
}

TEST(train_remembers_the_options_of_the_search_and_mentions_confirmations) {
    shell_ok("wfhps init >e.json && " SEARCH " --store e.db --set search.trials=2"
             " --set model.epochs=2 --set model.hidden_size=8 --set data.simulate.runs=30"
             " && " CONFIRM " --store e.db --repeats 2");
    ShellResult trained = shell_run("wfhps train e.json --from e.db");
    assert_contains(trained.err, "Reproduced the stored validation metrics");
    assert_contains(trained.err, "Confirmed on 2 fresh seeds");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        search_test(the_true_winner_comes_first_and_the_search_is_untouched),
        search_test(a_best_trial_that_was_not_run_again_is_named),
        search_test(a_race_stops_when_the_losers_are_clear_and_resumes),
        search_test(a_trial_that_fails_on_a_fresh_seed_is_named_and_does_not_win),
        search_test(a_front_is_confirmed_from_end_to_end_with_the_options_of_the_search),
        search_test(train_remembers_the_options_of_the_search_and_mentions_confirmations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
