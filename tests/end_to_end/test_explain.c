// From simulate through train to explain, as a user would.
#include "tests/support/shell.h"
#include "tests/support/testing.h"

static void assert_refused(ShellResult result, const char *message) {
    assert_int_equal(result.status, ERROR_USAGE);
    assert_contains(result.err, message);
}

TEST(faults_injected_into_normal_runs_are_learned_and_explained) {
    shell_ok("wfhps simulate --jobs 12 --runs 20 --anomalous 0 -o 'données saines'");
    shell_ok("echo broken > 'données saines/runs/run-0003.csv'");
    ShellResult result = shell_run("wfhps simulate --dag données*/dag.json données*/runs/* "
                                   "--runs 100 --scope workers --faults cpu_2,cpu_3 -o injected");
    assert_int_equal(result.status, 0);
    assert_contains(result.err, "skipped 1 of the 20 runs");
    shell_ok("echo broken > injected/runs/extra.csv");
    result = shell_run("wfhps train injected/experiment.json --set model.hidden_size=16 -o model");
    assert_int_equal(result.status, 0);
    assert_contains(result.err, "skipped 1 of the 101 runs of dag; the first is");

    shell_ok("wfhps simulate --jobs 12 --runs 1 --anomalous 1 --scope job --faults cpu_3 -o new");
    shell_ok("wfhps explain model new/runs/* --format csv --svg run.svg --dot run.dot > table.csv");
    shell_ok("job=$(grep cpu_3 new/runs/* | cut -d, -f1) && grep \"^job,1,.*,$job,\" table.csv && "
             "grep \"$job: \" run.svg && grep \"$job: \" run.dot && "
             "wfhps explain model new/runs/* --job $job 2>&1 | grep \"job $job: anomalous\"");
    assert_refused(shell_run("wfhps explain model new/runs/* --job merge_ID000003"),
                   "merge_ID0000003");
}

TEST(a_dated_folder_is_no_fault_of_runs_said_to_be_normal) {
    shell_ok("wfhps simulate --jobs 6 --runs 1 --anomalous 0 -o out; mkdir june_2024 cpu_2;"
             "cut -d, -f1,3- out/runs/*.csv | tee june_2024/run.csv >cpu_2/run.csv");
    shell_ok("wfhps simulate --dag out/dag.json june_2024/run.csv --runs 2 -o injected");
    assert_refused(shell_run("wfhps simulate --dag out/dag.json cpu_2/run.csv -o other"),
                   "already has the fault cpu_2");
}

TEST(bad_requests_are_refused) {
    assert_refused(shell_run("wfhps simulate"), "-o DIR");
    assert_refused(shell_run("wfhps simulate run.csv -o out"), "--dag");
    assert_refused(shell_run("wfhps simulate --runs many -o out"), "runs");
    assert_refused(shell_run("wfhps simulate --faults fire_1 -o out"), "\"fire_1\" is no fault");
    shell_ok("wfhps simulate --jobs 6 --runs 30 -o out");
    assert_refused(shell_run("wfhps simulate -o out"), "out is not empty");
    shell_ok("echo '{\"model\": {\"type\": \"forest\", \"trees\": 2}}' > forest.json");
    shell_ok("wfhps train forest.json --set data.simulate.jobs=6 -o forest");
    assert_refused(shell_run("wfhps explain forest out/runs/run-0001.csv"), "needs a gcn model");
    assert_refused(shell_run("wfhps explain forest out/runs/run-0001.csv --svg ./forest"),
                   "would overwrite");
    assert_refused(shell_run("wfhps train out/experiment.json -o out/dag.json"), "would overwrite");
    assert_refused(shell_run("wfhps train out/experiment.json -o out/runs/run-0002.csv"),
                   "would overwrite");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(faults_injected_into_normal_runs_are_learned_and_explained),
        scratch_test(a_dated_folder_is_no_fault_of_runs_said_to_be_normal),
        scratch_test(bad_requests_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
