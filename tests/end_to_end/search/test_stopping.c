// The end of an allocation: time limits and signals.
#include "tests/end_to_end/search/searching.h"

#include <signal.h>

#define STATES "select state, count(*) from results group by 1 order by 1"
#define REASON "select reason from runs order by run desc limit 1"
// Two trials finish, and the others wait, each with a child that has left its process group.
#define TWO_THEN_WAIT "[ $WFHPS_TRIAL -le 2 ] || { setsid sleep 600 & " WAIT_FOR_GO "}\n" REPORT_X

static void start_and_await_two_waiting(const char *command, pid_t *process) {
    write_script_experiment(TWO_THEN_WAIT, "'trials': 6");
    *process = background_start("%s", command);
    await_query(STATES, "complete,2;running,2");
}

static void assert_resumes(const char *advice) {
    await_no_processes();
    assert_contains(shell_ok("cat search.log"), advice);
    shell_ok("touch go; " SEARCH);
    assert_string_equal(query(STATES), "complete,6");
}

TEST(the_time_budget_ends_the_search_cleanly) {
    write_script_experiment(TWO_THEN_WAIT, "'trials': 6");
    background_start("mpirun --bind-to none -n 3 " SEARCH " --set search.time=4");
    assert_int_equal(background_wait(), 0);
    assert_string_equal(query(REASON), "time");
    assert_string_equal(query("select count(*) from results where state in ('running', 'failed')"),
                        "0");
    assert_resumes("To resume: mpirun --bind-to none -n 3 " SEARCH " --set search.time=4\n");
}

TEST(sigusr1_drains) {
    pid_t mpirun;
    start_and_await_two_waiting("mpirun -n 3 " SEARCH, &mpirun);
    kill(mpirun, SIGUSR1);
    await_shell("grep Draining search.log");
    write_text("go", "");
    assert_int_equal(background_wait(), 0);
    assert_string_equal(query(STATES), "complete,4");
    assert_string_equal(query(REASON), "drained");
    assert_resumes("To resume: mpirun -n 3 " SEARCH);
}

TEST(sigterm_to_mpirun_stops_with_everything_stored) {
    pid_t mpirun;
    start_and_await_two_waiting("mpirun -n 3 " SEARCH, &mpirun);
    kill(mpirun, SIGTERM);
    background_wait();
    assert_string_equal(query(STATES), "complete,2;interrupted,2");
    assert_string_equal(query(REASON), "signal");
    bool shows_last_words = shell_run("mpirun --version | grep 'Open MPI) 4'").status == 0;
    assert_resumes(shows_last_words ? "To resume" : "the same command resumes");
}

TEST(ctrl_c_stops_a_local_search) {
    pid_t master;
    start_and_await_two_waiting(SEARCH " --workers 2", &master);
    kill(-master, SIGINT);
    assert_int_equal(background_wait(), 1);
    assert_string_equal(query(STATES), "complete,2;interrupted,2");
    assert_resumes("To resume: " SEARCH);
}

TEST(ctrl_c_does_not_wait_for_the_data_to_load) {
    write_json("e.json", "{'model': {'type': 'lstm_autoencoder'}, 'data': {'files': 'pipe.csv'},"
                         " 'space': {'window': {'type': 'int', 'low': 2, 'high': 8}}, "
                         "'objectives': {'seconds': 'minimize'}}");
    shell_ok("mkfifo pipe.csv");
    pid_t master = background_start(SEARCH);
    // Opening the pipe waits for the master to open it too.
    shell_ok("timeout 60 sh -c 'exec 3>pipe.csv; kill -INT %d'", master);
    assert_int_equal(background_wait(), 128 + SIGINT);
    await_no_processes();
}

// As Slurm does, and with the trials first.
static void signal_every_process(const char *name) {
    shell_run("for folder in /proc/[0-9]*; do process=${folder#/proc/};"
              " case $process in $$ | $PPID) ;;"
              " *) [ $folder/cwd -ef . ] && job=\"$process $job\" ;; esac; done; kill -%s $job",
              name);
}

TEST(sigusr1_to_every_process_of_the_job_lets_the_trials_finish) {
    pid_t master;
    start_and_await_two_waiting(SEARCH " --workers 2", &master);
    signal_every_process("USR1");
    write_text("go", "");
    assert_int_equal(background_wait(), 0);
    assert_string_equal(query(STATES), "complete,4");
}

TEST(a_signal_to_every_process_of_the_job_fails_no_trial) {
    pid_t master;
    start_and_await_two_waiting(SEARCH " --workers 2", &master);
    signal_every_process("TERM");
    assert_int_equal(background_wait(), 1);
    assert_string_equal(query(STATES), "complete,2;interrupted,2");
    assert_resumes("To resume: " SEARCH);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        search_test(the_time_budget_ends_the_search_cleanly),
        search_test(sigusr1_drains),
        search_test(sigterm_to_mpirun_stops_with_everything_stored),
        search_test(ctrl_c_stops_a_local_search),
        search_test(ctrl_c_does_not_wait_for_the_data_to_load),
        search_test(sigusr1_to_every_process_of_the_job_lets_the_trials_finish),
        search_test(a_signal_to_every_process_of_the_job_fails_no_trial),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
