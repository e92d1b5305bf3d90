// Several jobs on one search, with --join.
#include "tests/end_to_end/search/searching.h"

#include <signal.h>

#define JOIN SEARCH " --join --workers 1"
#define TRIALS "select trial, state, worker from results order by trial"
#define STATES "select state, count(*) from results group by 1 order by 1"
#define STARTS "sort -n starts | paste -sd ' '"
// Reports a step, and ends once the file go or go.TRIAL exists.
#define HELD_TRIAL                                                                                 \
    "echo $WFHPS_TRIAL >>starts\necho 'wfhps: {\"step\": 1, \"loss\": 9}'\n"                       \
    "until [ -e go ] || [ -e go.$WFHPS_TRIAL ]; do sleep 0.05; done\n"                             \
    "echo \"wfhps: {\\\"step\\\": 2, \\\"loss\\\": $1}\"\n"

// Trial 1 then runs under the master, and trial 2 under the other job.
static void start_two_jobs(const char *search, pid_t *master, pid_t *other) {
    write_script_experiment(HELD_TRIAL, search);
    *master = job_start("master", SEARCH " --workers 1");
    await_query(TRIALS, "1,running,1");
    *other = job_start("other", JOIN);
    await_query("select count(*) from curves", "2");
}

static void assert_all_complete(const char *count) {
    assert_string_equal(query("select count(*), sum(state = 'complete' and loss = x) = count(*),"
                              " (select count(*) from curves) = 2 * count(*) from results"),
                        count);
    shell_ok("[ ! -e e.db-inbox ] || ! ls e.db-inbox >&2");
}

TEST(jobs_that_start_together_share_one_exact_budget) {
    write_script_experiment(HELD_TRIAL, "'trials': 30");
    pid_t jobs[] = {job_start("a", JOIN), job_start("b", SEARCH " --join --workers 2"),
                    job_start("c", "mpirun -n 3 " SEARCH " --join")};
    await_query("select count(distinct worker) from results", "5");
    write_text("go", "");
    for (int i = 0; i < COUNT_OF(jobs); i++) {
        assert_int_equal(job_wait(jobs[i]), 0);
    }
    assert_all_complete("30,1,1");
    assert_string_equal(shell_ok("wc -l <starts"), "30\n");
    assert_string_equal(query("select reason from runs"), "trials");
    await_no_processes();
}

static void assert_takeover_after(int signal_number) {
    pid_t master, other;
    start_two_jobs("'trials': 3", &master, &other);
    pid_t third = job_start("third", JOIN);
    await_shell("grep -x 3 starts");
    kill(master, signal_number);
    job_wait(master);
    await_query("select count(*) from runs", "2");
    await_query(TRIALS, "1,interrupted,1;2,running,2;3,running,3");
    write_text("go", "");
    assert_int_equal(job_wait(other), 0);
    assert_int_equal(job_wait(third), 0);
    assert_all_complete("3,1,1");
    assert_string_equal(query("select trial from interruptions"), "1");
    assert_string_equal(shell_ok(STARTS), "1 1 2 3\n");
}

TEST(a_killed_master_costs_only_its_own_trials) {
    assert_takeover_after(SIGKILL);
}

TEST(a_master_that_is_stopped_hands_over) {
    assert_takeover_after(SIGTERM);
}

TEST(a_result_that_no_master_read_outlives_both_jobs) {
    pid_t master, other;
    start_two_jobs("'trials': 2", &master, &other);
    // Its spool holds every event, whether or not this catches it in a commit.
    kill(master, SIGSTOP);
    write_text("go.2", "");
    await_shell("grep -q '\"result\"' e.db-inbox/job-*");
    kill(other, SIGTERM);
    assert_int_equal(job_wait(other), 1);
    kill(master, SIGKILL);
    job_wait(master);
    shell_ok("touch go; " SEARCH);
    assert_all_complete("2,1,1");
    assert_string_equal(shell_ok(STARTS), "1 1 2\n");
}

TEST(a_job_that_is_drained_leaves_the_search_to_the_others) {
    pid_t master, other;
    start_two_jobs("'trials': 3", &master, &other);
    kill(other, SIGUSR1);
    write_text("go.2", "");
    assert_int_equal(job_wait(other), 0);
    assert_string_equal(query(TRIALS), "1,running,1;2,complete,2");
    write_text("go", "");
    assert_int_equal(job_wait(master), 0);
    assert_all_complete("3,1,1");
}

TEST(a_suspended_job_s_trial_moves_only_when_it_is_the_last_and_its_late_result_is_ignored) {
    pid_t master, other;
    start_two_jobs("'trials': 3, 'heartbeat_timeout': 2", &master, &other);
    kill(other, SIGSTOP);
    shell_ok("touch go.1 go.3");
    await_query(TRIALS, "1,complete,1;2,running,1;3,complete,1");
    kill(other, SIGCONT);
    await_shell("[ $(grep -c Joined other.log) = 2 ]");
    write_text("go", "");
    assert_int_equal(job_wait(master), 0);
    assert_int_equal(job_wait(other), 0);
    assert_string_equal(query(TRIALS), "1,complete,1;2,complete,1;3,complete,1");
    assert_all_complete("3,1,1");
}

TEST(a_job_with_another_experiment_or_without_the_option_is_refused) {
    write_script_experiment(HELD_TRIAL, "'trials': 3");
    pid_t master = job_start("master", JOIN);
    await_query(TRIALS, "1,running,1");
    pid_t plain = job_start("plain", SEARCH);
    ShellResult refused = shell_run(JOIN " --set space.x.high=2");
    assert_int_equal(refused.status, 2);
    assert_contains(refused.err, "its space differs");
    assert_int_equal(job_wait(plain), 1);
    shell_ok("grep -e --join plain.log; touch go");
    assert_int_equal(job_wait(master), 0);
    assert_all_complete("3,1,1");
}

TEST(random_kills_among_orders_and_late_files_lose_and_repeat_nothing) {
    assert_contains(shell_ok("WFHPS=$(command -v wfhps) python3 '" WFHPS_SOURCE_DIR
                             "/experiments/benchmarks/joined/kills.py' --searches 2 --rounds 5 "
                             "--one-host --delay 0.5 --pause 0.6 --suspension 2 --last-trials 8"),
                    "searches passed");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        search_test(jobs_that_start_together_share_one_exact_budget),
        search_test(a_killed_master_costs_only_its_own_trials),
        search_test(a_master_that_is_stopped_hands_over),
        search_test(a_result_that_no_master_read_outlives_both_jobs),
        search_test(a_job_that_is_drained_leaves_the_search_to_the_others),
        search_test(
            a_suspended_job_s_trial_moves_only_when_it_is_the_last_and_its_late_result_is_ignored),
        search_test(a_job_with_another_experiment_or_without_the_option_is_refused),
        search_test(random_kills_among_orders_and_late_files_lose_and_repeat_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
