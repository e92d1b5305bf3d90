// `pruner: auto` with real processes that are paused and continued.
#include "tests/end_to_end/search/searching.h"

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

int main(void) {
    const struct CMUnitTest tests[] = {
        search_test(a_paused_program_is_never_taken_for_complete),
        search_test(a_built_in_model_is_paused_and_repeats_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
