// Jobs whose ranks do not come together.
#include "tests/end_to_end/search/searching.h"

TEST(a_rank_of_another_build_is_refused_by_name) {
    write_script_experiment(REPORT_X, "'trials': 2");
    ShellResult result = shell_run("cp \"$(command -v wfhps)\" other && echo >>other && "
                                   "mpirun -n 2 " SEARCH " : -n 1 ./other search e.json");
    assert_int_not_equal(result.status, 0);
    assert_contains(result.err, "rank 2 on ");
    assert_contains(result.err, "runs another build");
    await_no_processes();
}

TEST(a_start_up_that_hangs_is_given_up) {
    write_script_experiment(REPORT_X, "'trials': 2");
    write_text("late.sh", "until grep -q 'did not start' search.log; do sleep 0.1; done\n");
    background_start("env WFHPS_STARTUP_TIME=1 mpirun -n 1 " SEARCH " : -n 1 sh late.sh");
    assert_int_not_equal(background_wait(), 0);
    assert_contains(shell_ok("cat search.log"), "MPI did not start within 1s");
    await_no_processes();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        search_test(a_rank_of_another_build_is_refused_by_name),
        search_test(a_start_up_that_hangs_is_given_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
