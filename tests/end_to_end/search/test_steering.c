// add, extend, stop, retry, exclude and logs, with a search running and without.
#include "tests/end_to_end/search/searching.h"

#include <signal.h>
#include <unistd.h>

#define ONE_WORKER SEARCH " --workers 1"
#define TRIALS "select trial, state from results order by trial"
#define HELD_TRIAL                                                                                 \
    "echo $WFHPS_TRIAL >>starts\necho first\necho 'wfhps: {\"step\": 1, \"loss\": 9}'\n"           \
    "until [ -e go ] || [ -e go.$WFHPS_TRIAL ]; do sleep 0.05; done\necho second\n"                \
    "echo \"wfhps: {\\\"step\\\": 2, \\\"loss\\\": $1}\"\n"

static pid_t start_held(const char *search) {
    write_script_experiment(HELD_TRIAL, search);
    pid_t master = background_start(ONE_WORKER);
    await_query("select count(*) from curves", "1");
    return master;
}

static void assert_refused(const char *command, int status, const char *why) {
    ShellResult result = shell_run("wfhps %s", command);
    assert_contains(result.err, why);
    assert_int_equal(result.status, status);
}

TEST(acknowledged_orders_survive_a_kill_and_are_carried_out_once) {
    pid_t master = start_held("'trials': 2");
    assert_string_equal(shell_ok("wfhps extend e.db --trials 4"),
                        "The budget is now 4 trials, of which 1 have started.\n");
    assert_contains(shell_ok("wfhps stop e.db 1"), "Stopped trial 1.");
    await_query(TRIALS, "1,pruned;2,running");
    assert_contains(shell_ok("wfhps add e.db x=.25"), "Queued {\"x\":0.25}.");
    assert_refused("add e.db y=1", 2, "unknown parameter \"y\"");
    assert_refused("stop e.db 1", 1, "Trial 1 is already pruned");
    assert_refused("exclude e.db 2", 2, "has not finished");
    assert_contains(shell_ok("wfhps status e.db"), "1 of 4 finished (0 complete, 1 pruned, 0 "
                                                   "failed), 1 running, 1 queued");
    kill(master, SIGKILL);
    background_wait();
    shell_ok("touch go; " ONE_WORKER);
    assert_string_equal(query("select trial, state, loss = 9, x = 0.25 from results"),
                        "1,pruned,1,0;2,complete,0,0;3,complete,0,1;4,complete,0,0");
    assert_string_equal(query("select accepted from orders"), "1;1;1;0;0;0");
    assert_contains(shell_ok("wfhps logs e.db 1"), "first\n");
    shell_ok("[ ! -e e.db-inbox ]");

    // The experiment's own budget holds again once it changes.
    shell_ok("wfhps extend e.db --trials 9; " ONE_WORKER " --set search.trials=5");
    assert_string_equal(query("select count(*) from results"), "5");
}

TEST(a_suspended_master_s_order_is_withdrawn_and_a_dead_one_s_is_carried_out_by_its_sender) {
    pid_t master = start_held("'trials': 3");
    kill(master, SIGSTOP);
    pid_t withdrawn = job_start("withdrawn", "wfhps add e.db x=0.5");
    await_shell("ls e.db-inbox/order-*");
    kill(withdrawn, SIGINT);
    assert_int_equal(job_wait(withdrawn), 1);
    shell_ok("grep 'has changed nothing' withdrawn.log");
    pid_t abandoned = job_start("abandoned", "wfhps stop e.db");
    await_shell("grep stop e.db-inbox/order-*");
    kill(abandoned, SIGKILL);
    job_wait(abandoned);
    pid_t sender = job_start("sender", "wfhps add e.db x=0.75");
    await_shell("grep 0.75 e.db-inbox/order-*");
    kill(master, SIGKILL);
    background_wait();
    assert_int_equal(job_wait(sender), 0);
    shell_ok("touch go; " ONE_WORKER);
    assert_string_equal(query("select command, accepted from orders"), "add x=0.75,1;stop,0");
    assert_string_equal(query("select count(*), sum(x = 0.75), sum(x = 0.5) from results"),
                        "3,1,0");
}

static void drain_two_jobs(bool kills_master) {
    pid_t master = start_held("'trials': 9");
    pid_t other = job_start("other", ONE_WORKER " --join");
    await_query("select count(*) from curves", "2");
    assert_contains(shell_ok("wfhps stop e.db"), "2 may finish");
    if (kills_master) {
        kill(master, SIGKILL);
        await_query("select drain_ordered from runs", "1;1");
    }
    write_text("go", "");
    assert_int_equal(background_wait(), kills_master ? 128 + SIGKILL : 0);
    assert_int_equal(job_wait(other), 0);
    assert_string_equal(query(TRIALS),
                        kills_master ? "1,interrupted;2,complete" : "1,complete;2,complete");
    assert_string_equal(query("select reason from runs"), kills_master ? ";drained" : "drained");
    assert_refused("stop e.db", 1, "no search is running");
    shell_ok(ONE_WORKER);
    assert_string_equal(query("select sum(state = 'complete') from results"), "9");
}

TEST(stop_drains_every_job_of_this_run_only) {
    drain_two_jobs(false);
}

TEST(a_drain_outlives_its_master) {
    drain_two_jobs(true);
}

TEST(retries_run_once_each_outside_the_budget) {
    write_script_experiment("[ -e mended ] || [ $WFHPS_TRIAL = 2 ] || exit 1\n" REPORT_X,
                            "'trials': 4");
    shell_ok(ONE_WORKER "; touch mended");
    assert_refused("retry e.db 1 2", 2, "trial 2 is complete");
    assert_contains(shell_ok("wfhps retry e.db 3 3"), "Queued trial 3 again");
    assert_refused("retry e.db 3", 1, "queued already");
    assert_contains(shell_ok("wfhps retry e.db"), "Queued trials 1 and 4 again");
    assert_contains(shell_ok("wfhps add e.db x=1"), "leaves no room");
    shell_ok(ONE_WORKER);
    assert_string_equal(query("select q.retry_of, q.trial, b.state from requests q join results a "
                              "on a.trial = retry_of join results b on b.trial = q.trial and "
                              "b.x = a.x"),
                        "3,5,complete;1,6,complete;4,7,complete");
    assert_contains(shell_ok("wfhps retry e.db"), "No failed trial is left");
    shell_ok(ONE_WORKER);
    assert_contains(shell_ok("wfhps status e.db"), "7 of 7 finished");
    shell_ok("wfhps extend e.db --trials 5; " ONE_WORKER);
    assert_string_equal(query("select count(*), sum(x = 1) from results"), "8,1");
}

TEST(added_values_keep_their_types_and_bad_ones_change_nothing) {
    write_text("trial.sh", "echo \"$WFHPS_PARAMS\" >>seen; echo 'wfhps: {\"loss\": 1}'");
    write_json("e.json",
               "{'model': {'type': 'command', 'run': ['sh', 'trial.sh']}, 'space': {"
               "'c': {'type': 'categorical', 'values': [1, 1.0, true, '2', null, [64, 64], 'a=b']},"
               "'n': {'type': 'int', 'low': 1, 'high': 9, 'when': {'c': ['a=b']}}}, "
               "'rules': ['n isnull or n != 7'], "
               "'objectives': {'loss': 'minimize'}, 'search': {'trials': 1}}");
    shell_ok(ONE_WORKER "; rm seen; cp e.db before.db");
    assert_refused("add e.db c=3", 2, "one of its values");
    assert_refused("add e.db c=1 n=2", 2, "n is inactive");
    assert_refused("add e.db n=10", 2, "outside the space");
    assert_refused("add e.db n=7", 2, "breaks the rule");
    assert_refused("add e.db n=1 n=2", 2, "twice");
    assert_refused("add e.db n", 2, "NAME=VALUE");
    assert_refused("extend e.db --trials 0", 2, "a budget");
    assert_refused("exclude e.db 1 2", 2, "has no trial 2");
    assert_refused("stop e.db 1x", 2, "a trial");
    assert_refused("add missing.db n=1", 1, "cannot open the store");
    shell_ok("cmp e.db before.db && for given in c=1.0 c=1 c=True c=2 c=None 'c=[64, 64]' n=3; do "
             "wfhps add e.db \"$given\" || exit; done; wfhps extend e.db --trials 8; " ONE_WORKER);
    assert_string_equal(shell_ok("cat seen"),
                        "{\"c\":1.0}\n{\"c\":1}\n{\"c\":true}\n{\"c\":\"2\"}\n{\"c\":null}\n"
                        "{\"c\":[64,64]}\n{\"c\":\"a=b\",\"n\":3}\n");

    shell_ok("wfhps add e.db n=9");
    assert_contains(shell_ok(ONE_WORKER " --set search.trials=9 --set space.n.high=5 2>&1"),
                    "no longer fits the space");
    assert_string_equal(query("select count(*), count(trial) from requests"), "7,7");
}

TEST(a_default_outside_the_range_can_be_added_and_survives_an_interruption) {
    write_script_experiment(WAIT_FOR_GO REPORT_X, "'trials': 1");
    shell_ok("touch go && " SEARCH " && rm go");
    const char *search = SEARCH
        " --workers 1 --set search.trials=2 --set 'space.decay={\"type\": "
        "\"float\", \"low\": 1e-5, \"high\": 0.1, \"log\": true, \"default\": 0}' --set "
        "'space.kind={\"type\": \"categorical\", \"values\": [\"a\", \"b\"], \"default\": \"c\"}'";
    shell_ok("%s --set search.trials=1", search);
    assert_contains(shell_run("wfhps add e.db decay=1e-9").err, "outside the space");
    assert_contains(shell_run("wfhps add e.db kind=c").err, "among its \"values\"");
    shell_ok("wfhps add e.db x=0.25 decay=0");
    pid_t master = background_start("%s", search);
    await_query("select state from results where trial = 2", "running");
    kill(master, SIGTERM);
    assert_int_equal(background_wait(), 1);
    shell_ok("touch go && %s", search);
    assert_string_equal(query("select state, decay = 0, loss from results where trial > 1"),
                        "complete,1,0.25");
}

TEST(an_excluded_trial_is_no_best_and_no_target_until_that_is_undone) {
    write_script_experiment(REPORT_X, "'trials': 5, 'target': {'loss': 0}, 'initial': [{'x': 0}]");
    assert_contains(shell_ok(ONE_WORKER "; wfhps exclude e.db 1"), "Excluded trial 1.");
    write_text("trial.sh", "[ $WFHPS_TRIAL = 3 ] && " WAIT_FOR_GO REPORT_X);
    background_start(ONE_WORKER);
    await_query(TRIALS, "1,complete;2,complete;3,running");
    assert_string_equal(query("select trial from best union all select trial from pareto"), "2;2");
    shell_ok("wfhps exclude e.db 1 --undo; touch go");
    assert_int_equal(background_wait(), 0);
    assert_string_equal(query("select trial, (select count(*) from results) from best"), "1,3");
}

TEST(logs_prints_a_running_trial_and_follows_it_to_its_end) {
    start_held("'trials': 1");
    await_shell("wfhps logs e.db 1 | grep first");
    assert_contains(shell_ok("wfhps status e.db"), "\nRunning\n");
    pid_t follower = job_start("follow", "wfhps logs e.db 1 --follow");
    await_shell("grep first follow.log");
    write_text("go", "");
    assert_int_equal(job_wait(follower), 0);
    assert_int_equal(background_wait(), 0);
    assert_contains(shell_ok("wfhps logs e.db 1 | tee whole"), "second\n");
    shell_ok("cmp whole follow.log");
    assert_refused("logs e.db 2", 2, "has no trial 2");
}

TEST(whoever_may_not_write_the_store_gives_no_order) {
    start_held("'trials': 1");
    shell_ok("chmod 777 .; chmod 444 e.db");
    const char *as_user = geteuid() == 0 ? "setpriv --bounding-set=-dac_override" : "";
    ShellResult refused = shell_run("%s wfhps stop e.db 1", as_user);
    assert_contains(refused.err, "cannot write the store");
    assert_int_equal(refused.status, 1);
    shell_ok("[ ! -e e.db-inbox ] && chmod 644 e.db && touch go");
    assert_int_equal(background_wait(), 0);
    assert_string_equal(query(TRIALS), "1,complete");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        search_test(acknowledged_orders_survive_a_kill_and_are_carried_out_once),
        search_test(
            a_suspended_master_s_order_is_withdrawn_and_a_dead_one_s_is_carried_out_by_its_sender),
        search_test(stop_drains_every_job_of_this_run_only),
        search_test(a_drain_outlives_its_master),
        search_test(retries_run_once_each_outside_the_budget),
        search_test(added_values_keep_their_types_and_bad_ones_change_nothing),
        search_test(a_default_outside_the_range_can_be_added_and_survives_an_interruption),
        search_test(an_excluded_trial_is_no_best_and_no_target_until_that_is_undone),
        search_test(logs_prints_a_running_trial_and_follows_it_to_its_end),
        search_test(whoever_may_not_write_the_store_gives_no_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
