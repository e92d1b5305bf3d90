// Killed jobs, and dead or frozen ranks.
#include "tests/end_to_end/search/searching.h"

#include <signal.h>
#include <sqlite3.h>

#define STATES "select state, count(*) from results group by 1 order by 1"
#define HELD_TRIAL                                                                                 \
    "echo $WFHPS_TRIAL >>starts\n(setsid sleep 600 &)\n"                                           \
    "[ $WFHPS_TRIAL -le 2 ] || " WAIT_FOR_GO REPORT_X

static pid_t start_held_search(const char *launcher) {
    write_script_experiment(HELD_TRIAL, "'trials': 6, 'heartbeat_timeout': 2");
    pid_t process = background_start("%s -n 3 " SEARCH, launcher);
    await_query(STATES, "complete,2;running,2");
    await_shell("[ $(wc -l <starts) = 4 ]");
    return process;
}

static void assert_only_trials_in_flight_are_repeated(void) {
    background_wait();
    await_no_processes();
    shell_ok("touch go; " SEARCH);
    assert_string_equal(query(STATES), "complete,6");
    assert_string_equal(shell_ok("sort starts | paste -sd ' '"), "1 2 3 3 4 4 5 6\n");
}

TEST(killing_mpirun_leaves_no_process) {
    kill(start_held_search("mpirun"), SIGKILL);
    assert_only_trials_in_flight_are_repeated();
}

TEST(a_dead_rank_aborts_the_job_and_nothing_is_lost) {
    start_held_search("mpirun");
    kill(background_rank(2), SIGKILL);
    assert_only_trials_in_flight_are_repeated();
}

TEST(workers_leave_when_the_master_is_gone) {
    start_held_search(RECOVERING_MPIRUN);
    kill(background_rank(0), SIGKILL);
    assert_only_trials_in_flight_are_repeated();
}

static void assert_search_outlasts(int signal_number) {
    start_held_search(RECOVERING_MPIRUN);
    kill(background_rank(2), signal_number);
    await_shell("grep 'worker 2 on .* stopped answering' search.log");
    write_text("go", "");
    assert_int_equal(background_wait(), 0);
    assert_string_equal(query(STATES), "complete,6");
    assert_string_equal(query("select distinct worker from results where trial > 2"), "1");
    await_no_processes();
}

TEST(a_dead_worker_s_trial_goes_to_another) {
    assert_search_outlasts(SIGKILL);
}

TEST(a_frozen_worker_holds_up_neither_the_search_nor_the_job) {
    assert_search_outlasts(SIGSTOP);
}

TEST(a_late_result_is_ignored_and_its_worker_rejoins) {
    write_script_experiment("[ $WFHPS_TRIAL -le 2 ] || until [ -e end ]; do sleep 0.05; done\n"
                            "if [ -e go ]; then " REPORT_X "exit; fi\n"
                            "touch waiting.$WFHPS_LOCAL_RANK\n" WAIT_FOR_GO
                            "echo \"wfhps: {\\\"loss\\\": -1$WFHPS_LOCAL_RANK}\"",
                            "'trials': 4, 'heartbeat_timeout': 2");
    background_start("mpirun -n 3 " SEARCH);
    await_shell("[ -e waiting.0 ] && [ -e waiting.1 ]");
    pid_t frozen = background_rank(2);
    kill(frozen, SIGSTOP);
    await_shell("grep 'worker 2 on .* stopped answering' search.log");
    write_text("go", "");
    await_query(STATES, "complete,2;running,1");
    kill(frozen, SIGCONT);
    await_query("select worker from results where trial = 4", "2");
    write_text("end", "");
    assert_int_equal(background_wait(), 0);
    assert_string_equal(query("select count(*), sum(loss = -10), sum(loss = x) from results"),
                        "4,1,3");
}

TEST(a_worker_that_a_trial_kills_is_replaced) {
    write_script_experiment("[ $WFHPS_TRIAL = 2 ] && { (setsid sleep 600 &); kill -KILL $PPID;"
                            " sleep 600; }\n" REPORT_X,
                            "'trials': 4");
    shell_ok(SEARCH " --workers 1");
    assert_string_equal(query(STATES), "complete,3;failed,1");
    assert_contains(query("select reason from failures where trial = 2"), "lost");
    await_no_processes();
}

TEST(a_trial_that_takes_its_rank_down_fails_at_the_third_start_and_its_neighbour_does_not) {
    write_script_experiment(
        "echo $WFHPS_TRIAL >>starts\n"
        "[ $WFHPS_TRIAL = 1 ] && { until grep -q 2 starts; do sleep 0.05; done;"
        " kill -KILL $(cut -d' ' -f4 /proc/$PPID/stat); }\n" WAIT_FOR_GO REPORT_X,
        "'trials': 2");
    for (int start = 0; start < 3; start++) {
        background_start("mpirun -n 3 " SEARCH);
        assert_int_not_equal(background_wait(), 0);
    }
    assert_string_equal(query(STATES), "failed,1;interrupted,1");
    shell_ok("touch go; " SEARCH);
    assert_string_equal(query("select state from results order by trial"), "failed;complete");
}

TEST(a_reader_costs_no_result_even_if_the_master_is_killed) {
    write_script_experiment("echo $WFHPS_TRIAL >>starts\n" WAIT_FOR_GO
                            "[ $WFHPS_TRIAL -le 5 ] || [ -e again ] || sleep 600\n" REPORT_X,
                            "'trials': 7");
    pid_t master = background_start(SEARCH " --workers 1");
    await_query(STATES, "running,1");
    sqlite3 *reader;
    assert_int_equal(sqlite3_open("e.db", &reader), SQLITE_OK);
    sqlite3_busy_timeout(reader, 10000);
    assert_int_equal(sqlite3_exec(reader, "begin; select * from results", NULL, NULL, NULL), 0);
    write_text("go", "");
    await_shell("grep -x 6 starts");
    kill(master, SIGKILL);
    background_wait();
    sqlite3_close(reader);

    shell_ok("touch again; " SEARCH " --workers 1");
    assert_string_equal(query(STATES), "complete,7");
    assert_string_equal(shell_ok("paste -sd ' ' starts"), "1 2 3 4 5 6 6 7\n");
}

TEST(kills_at_random_moments_lose_and_repeat_nothing) {
    assert_contains(
        shell_ok("WFHPS=wfhps '" WFHPS_SOURCE_DIR "/experiments/benchmarks/kills.sh' 6"), "ok");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        search_test(killing_mpirun_leaves_no_process),
        search_test(a_dead_rank_aborts_the_job_and_nothing_is_lost),
        search_test(workers_leave_when_the_master_is_gone),
        search_test(a_dead_worker_s_trial_goes_to_another),
        search_test(a_frozen_worker_holds_up_neither_the_search_nor_the_job),
        search_test(a_late_result_is_ignored_and_its_worker_rejoins),
        search_test(a_worker_that_a_trial_kills_is_replaced),
        search_test(
            a_trial_that_takes_its_rank_down_fails_at_the_third_start_and_its_neighbour_does_not),
        search_test(a_reader_costs_no_result_even_if_the_master_is_killed),
        search_test(kills_at_random_moments_lose_and_repeat_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
