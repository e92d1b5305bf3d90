// Spaces as people have them, from the experiment file to the program and back from the store.
#include "common/base/text.h"
#include "tests/end_to_end/search/searching.h"

#include <stdlib.h>

#define ALONE SEARCH " --workers 1"

// The program notes its parameters in the file "seen", and its loss is 1.
static void write_experiment(const char *members) {
    write_text("trial.sh", "echo \"$WFHPS_PARAMS\" >>seen; echo 'wfhps: {\"loss\": 1}'");
    char *text = text_format("{'model': {'type': 'command', 'run': ['sh', 'trial.sh']},"
                             " 'objectives': {'loss': 'minimize'}, %s}",
                             members);
    write_json("e.json", text);
    free(text);
}

TEST(every_kind_of_choice_arrives_and_comes_back_as_written) {
    write_experiment("'space': {'c': {'type': 'categorical',"
                     " 'values': [1, 1.0, true, '1', null, [64, 64], 9007199254740993]}}");
    shell_ok(ALONE);
    const char *expected = "\"1\" 1 1.0 9007199254740993 [64,64] null true\n";
    const char *sorted = "LC_ALL=C sort | paste -sd ' '";
    assert_string_equal(shell_ok("sed 's/{\"c\":\\(.*\\)}/\\1/' seen | %s", sorted), expected);
    assert_string_equal(shell_ok("wfhps pareto e.db --format jsonl |"
                                 " sed 's/.*\"c\": \\([^ ]*\\), .*/\\1/' | %s",
                                 sorted),
                        expected);
    assert_string_equal(query("select count(*) from results where c = '[64,64]'"), "1");
    assert_contains(shell_ok("wfhps export e.db --to optuna -o j.log && cat j.log"),
                    "[1,1.0,true,\\\"1\\\",null,[64,64],9007199254740993]");
}

TEST(a_name_that_a_view_has_gets_another_column) {
    write_experiment("'space': {'objective': {'type': 'ordinal', 'values': [true]},"
                     " 'loss': {'type': 'ordinal', 'values': ['l2']},"
                     " 'C': {'type': 'ordinal', 'values': [2]},"
                     " 'c': {'type': 'ordinal', 'values': [3]}}");
    shell_ok(ALONE);
    assert_string_equal(query("select objective, param_objective, param_loss, C, param_c, loss "
                              "from best"),
                        "loss,1,l2,2,3,1");
    assert_contains(shell_ok("wfhps best e.db --format json"), "\"param_objective\": true");
}

TEST(a_parameter_is_added_through_its_default) {
    write_experiment("'space': {'x': {'type': 'float', 'low': 0, 'high': 1}},"
                     " 'search': {'trials': 3}");
    const char *added = "--set search.trials=5 --set 'space.decay={\"type\": \"float\","
                        " \"low\": 1e-6, \"high\": 1e-2, \"log\": true}'";
    shell_ok(ALONE);
    assert_contains(shell_run(ALONE " %s", added).err, "give it a \"default\"");
    ShellResult resumed = shell_run(ALONE " %s --set space.decay.default=7", added);
    assert_int_equal(resumed.status, 0);
    assert_string_equal(query("select count(*) from results where decay = 7"), "3");
    assert_string_equal(
        shell_ok(ALONE " %s --set space.decay.default=0 2>&1 | grep -c 'no longer guide' || :",
                 added),
        "0\n");
    assert_string_equal(query("select sum(decay = 0), sum(decay > 0) from results"), "3,2");
}

TEST(initial_configurations_may_be_partial_and_run_once) {
    write_experiment("'space': {'x': {'type': 'float', 'low': 0, 'high': 1, 'step': 0.1},"
                     " 'y': {'type': 'float', 'low': 0, 'high': 1}}, 'rules': ['y < x'],"
                     " 'search': {'trials': 2, 'initial': [{'x': 0.1}, {'x': 0.1},"
                     " {'x': 0.30000000000000004}]}");
    assert_contains(shell_run(ALONE).err, "search.initial.1 repeats search.initial.0");
    assert_string_equal(query("select x, y < x from results"), "0.1,1;0.3,1");
}

TEST(proposals_keep_to_and_reach_a_rules_boundary) {
    // The best value within the rule is 2.386, at (3.08, 0.92); the three minima lie outside.
    write_json("e.json", "{'model': {'type': 'function', 'name': 'branin'},"
                         " 'space': {'x1': {'type': 'float', 'low': -5, 'high': 10},"
                         "           'x2': {'type': 'float', 'low': 0, 'high': 15}},"
                         " 'rules': ['x1 + x2 <= 4'], 'objectives': {'value': 'minimize'},"
                         " 'search': {'trials': 50}}");
    shell_ok(ALONE " --set search.surrogate=forest");
    assert_string_equal(query("select max(x1 + x2) <= 4 from results"), "1");
    shell_ok("rm e.db; " ALONE);
    assert_string_equal(query("select max(x1 + x2) <= 4, min(value) < 2.4 from results"), "1,1");
}

TEST(a_finite_space_with_rules_is_used_up) {
    write_experiment("'space': {'a': {'type': 'int', 'low': 1, 'high': 6},"
                     " 'b': {'type': 'int', 'low': 1, 'high': 6}}, 'rules': ['a % b = 0']");
    shell_ok(ALONE);
    assert_string_equal(query("select count(*), sum(a %% b) from results"), "14,0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        search_test(every_kind_of_choice_arrives_and_comes_back_as_written),
        search_test(a_name_that_a_view_has_gets_another_column),
        search_test(a_parameter_is_added_through_its_default),
        search_test(initial_configurations_may_be_partial_and_run_once),
        search_test(proposals_keep_to_and_reach_a_rules_boundary),
        search_test(a_finite_space_with_rules_is_used_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
