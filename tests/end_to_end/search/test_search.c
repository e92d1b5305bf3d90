// The main path: starting, resuming, changing one's mind, and refusing a bad experiment.
#include "common/base/text.h"
#include "tests/end_to_end/search/searching.h"

#include <stdlib.h>
#include <string.h>

#define TRIALS "select trial, state, x1, x2, value from results order by trial"

static int count_occurrences(const char *text, const char *part) {
    int count = 0;
    for (; (text = strstr(text, part)) != NULL; text++) {
        count++;
    }
    return count;
}

TEST(every_rank_works_and_another_number_of_them_resumes) {
    write_branin_experiment(0.1, "'trials': 15");
    assert_contains(shell_ok("mpirun -n 4 " SEARCH), "value");
    assert_string_equal(query("select count(*), count(distinct worker) from results"), "15,3");
    shell_ok("mpirun -n 2 " SEARCH " --set search.trials=17");
    shell_ok("mpirun -n 1 " SEARCH " --set search.trials=20");
    assert_string_equal(query("select count(*), max(trial), count(distinct x1) from results"
                              " where state = 'complete'"),
                        "20,20,20");
    assert_contains(shell_run(SEARCH).err, "raise the budget");
    await_no_processes();
}

TEST(one_worker_gives_the_same_results_however_it_is_started) {
    write_branin_experiment(0, "'trials': 25, 'pruner': 'asha'");
    const char *options = "--set search.surrogate=gp --set model.steps=9 --set model.noise=0.1";
    shell_ok(SEARCH " --workers 1 %s", options);
    char *local = text_copy(query(TRIALS));
    assert_contains(local, "pruned");
    shell_ok("rm e.db && mpirun -n 2 " SEARCH " %s", options);
    assert_string_equal(query(TRIALS), local);
    free(local);
}

TEST(a_bad_experiment_is_refused_once_and_leaves_no_rank) {
    write_branin_experiment(0, "'trails': 5");
    ShellResult result = shell_run("mpirun -n 4 " SEARCH);
    assert_int_equal(result.status, 2);
    assert_int_equal(count_occurrences(result.err, "wfhps: error"), 1);
    shell_ok("! [ -e e.db ]");
    await_no_processes();
}

TEST(a_resumed_search_may_change_its_method_but_not_its_meaning) {
    write_branin_experiment(0, "'trials': 12");
    shell_ok(SEARCH);
    shell_ok(SEARCH " --set search.trials=20 --set search.surrogate=forest --set space.x1.low=9");
    assert_string_equal(query("select count(*), sum(trial > 12 and x1 >= 9) from results"), "20,8");
    ShellResult refused = shell_run("mpirun -n 3 " SEARCH " --set search.trials=30 --set seed=7");
    assert_int_equal(refused.status, 2);
    assert_contains(refused.err, "seed");
    assert_string_equal(query("select count(*) from results"), "20");
}

TEST(processes_that_the_shell_left_us_are_not_ours_to_end) {
    write_branin_experiment(0, "'trials': 2");
    write_text("job.sh", "exec " SEARCH " > >(" WAIT_FOR_GO "cat >answer)\n");
    shell_ok("bash job.sh >/dev/null 2>&1; touch go");
    await_shell("grep -q value answer");
}

TEST(more_workers_than_open_files_are_refused_once) {
    write_branin_experiment(0, "'trials': 2");
    ShellResult result = shell_run("ulimit -n 24; " SEARCH " --workers 30");
    assert_int_equal(result.status, 1);
    assert_int_equal(count_occurrences(result.err, "wfhps: error"), 1);
    assert_contains(result.err, "Too many open files");
}

TEST(a_finite_space_ends_the_search) {
    write_script_experiment(REPORT_X, "'trials': 50");
    ShellResult result =
        shell_run(SEARCH " --workers 3 --set 'space.x={\"type\":\"int\",\"low\":1,\"high\":7}'");
    assert_int_equal(result.status, 0);
    assert_contains(result.err, "every configuration");
    assert_string_equal(query("select count(*), sum(x) from results"), "7,28");
}

TEST(a_second_master_is_refused_by_name) {
    write_script_experiment(WAIT_FOR_GO REPORT_X, "'trials': 2");
    char *process = text_format("%d", background_start(SEARCH));
    await_query("select count(*) > 0 from results", "1");
    ShellResult second = shell_run("mpirun -n 2 " SEARCH);
    assert_int_equal(second.status, 1);
    assert_contains(second.err, process);
    free(process);
    write_text("go", "");
    assert_int_equal(background_wait(), 0);
}

TEST(a_full_disk_stops_the_search_and_it_resumes) {
    write_script_experiment("seq 5000\n" REPORT_X, "'trials': 30");
    ShellResult full = shell_run("ulimit -f 300; " SEARCH);
    assert_int_equal(full.status, 1);
    assert_contains(full.err, "e.db");
    assert_contains(full.err, "To resume");
    shell_ok(SEARCH);
    assert_string_equal(query("select count(*), sum(state = 'complete') from results"), "30,30");
}

TEST(no_library_starts_threads_in_an_evaluator) {
    write_branin_experiment(600, "'trials': 1");
    background_start(SEARCH " --workers 1");
    await_query("select count(*) > 0 from results", "1");
    await_shell(
        "for folder in /proc/[0-9]*; do [ $folder/cwd -ef . ] &&"
        " grep -qx wfhps-evaluate $folder/comm && cp $folder/status .; done; [ -e status ]");
    assert_contains(shell_ok("cat status"), "Threads:\t1\n");
}

TEST(check_runs_a_trial_and_writes_no_store) {
    write_script_experiment(REPORT_X, "'trials': 9");
    const char *findings = shell_ok("wfhps check e.json --format csv && ! [ -e e.db ]");
    assert_contains(findings, "loss,0.5");
    assert_contains(findings, "for 9 such trials");
    assert_contains(findings, "memory a worker");

    write_text("trial.sh", "echo no such module >&2; exit 3");
    ShellResult broken = shell_run("wfhps check e.json");
    assert_int_equal(broken.status, 1);
    assert_contains(broken.err, "exited with status 3");
    assert_contains(broken.err, "no such module");
}

TEST(check_cuts_a_long_trial_short) {
    write_branin_experiment(3600, "'trials': 9");
    assert_contains(shell_ok("wfhps check e.json --set model.steps=36000"), "up to 1h");
    await_no_processes();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        search_test(every_rank_works_and_another_number_of_them_resumes),
        search_test(one_worker_gives_the_same_results_however_it_is_started),
        search_test(a_bad_experiment_is_refused_once_and_leaves_no_rank),
        search_test(a_resumed_search_may_change_its_method_but_not_its_meaning),
        search_test(processes_that_the_shell_left_us_are_not_ours_to_end),
        search_test(more_workers_than_open_files_are_refused_once),
        search_test(a_finite_space_ends_the_search),
        search_test(a_second_master_is_refused_by_name),
        search_test(a_full_disk_stops_the_search_and_it_resumes),
        search_test(no_library_starts_threads_in_an_evaluator),
        search_test(check_runs_a_trial_and_writes_no_store),
        search_test(check_cuts_a_long_trial_short),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
