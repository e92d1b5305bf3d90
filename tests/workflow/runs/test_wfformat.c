#include "model/workflow/runs/formats/recorded_run.h"
#include "tests/support/testing.h"

#include <math.h>

static const char *const layouts[] = {
    "{'name': 'w', 'schemaVersion': '1.5', 'workflow': {'specification': {"
    " 'tasks': [{'id': 'b', 'name': 'x', 'parents': ['a'], 'children': ['c'],"
    "            'inputFiles': ['f', 'g', 'f'], 'outputFiles': ['h']},"
    "           {'id': 'a', 'name': 'x', 'children': ['b']}, {'id': 'c', 'name': 'y'}],"
    " 'files': [{'id': 'f', 'sizeInBytes': 3}, {'id': 'g', 'sizeInBytes': 4},"
    "           {'id': 'h', 'sizeInBytes': 5}]},"
    " 'execution': {'executedAt': '2020-01-01T01:00:00+01:00', 'tasks': ["
    "  {'id': 'a', 'runtimeInSeconds': 1}, {'id': 'b', 'runtimeInSeconds': 8, 'avgCPU': 150}]}}}",

    "\xef\xbb\xbf {'name': 'w', 'schemaVersion': '1.2', 'workflow': {"
    " 'executedAt': '20200101T000000+0000', 'jobs': ["
    "  {'name': 'a', 'runtime': 1, 'parents': []}, {'name': 'c', 'parents': ['b']},"
    "  {'name': 'b', 'type': 'compute', 'runtime': 8, 'avgCPU': 150, 'parents': ['a'], 'files': ["
    "   {'link': 'input', 'size': 7}, {'link': 'output', 'size': 5}]}]}}",

    "{'schemaVersion': '1.4', 'workflow': {'executedAt': '2020-01-01T00:00:00Z', 'tasks': ["
    "  {'id': 'a', 'name': 'x', 'runtimeInSeconds': 1}, {'id': 'c', 'name': 'y', 'parents': ['b']},"
    "  {'id': 'b', 'name': 'x', 'runtimeInSeconds': 8, 'avgCPU': 150, 'parents': ['a'], 'files': ["
    "   {'link': 'INPUT', 'sizeInBytes': 7}, {'link': 'OUTPUT', 'sizeInBytes': 5}]}]}}",
};

TEST(the_present_and_the_older_layout_give_the_same_run) {
    for (int i = 0; i < COUNT_OF(layouts); i++) {
        write_json("run.json", layouts[i]);
        RecordedRun run;
        Error error;
        assert_ok(recorded_run_read(&run, "run.json", &error), &error);
        assert_int_equal(run.job_count, 3);
        assert_int_equal(run.dag->edge_count, 2);
        assert_close(run.started, 1577836800, 0);
        const double *fields = run.jobs[dag_find(run.dag, "b")].fields;
        assert_close(fields[FIELD_RUNTIME], 8, 0);
        assert_close(fields[FIELD_CPU_TIME], 12, 0);
        assert_close(fields[FIELD_STAGE_IN_BYTES], 7, 0);
        assert_close(fields[FIELD_STAGE_OUT_BYTES], 5, 0);
        assert_true(isnan(fields[FIELD_QUEUE_DELAY]));
        assert_false(run.fields & FIELD_BIT(FIELD_QUEUE_DELAY));
        assert_int_equal(run.states[dag_find(run.dag, "c")], JOB_NEVER_RAN);
        recorded_run_free(&run);
    }
}

TEST(a_mistake_is_named) {
    static const char *const cases[][2] = {
        {"{'a': ['b']}", "perhaps a DAG"},
        {"{'workflow': {'tasks': []}}", "no jobs"},
        {"{'workflow': {'tasks': [{'name': 'a'}]}}", "no run of it"},
        {"{'workflow': {'tasks': [{'runtime': 1}]}}", "task 1 has no \"name\""},
        {"{'workflow': {'tasks': [{'name': 'a', 'runtime': 'long'}]}}", "\"runtime\" must be"},
        {"{'workflow': {'tasks': [{'name': 'a', 'runtime': 1e40}]}}", "beyond the limit"},
        {"{'workflow': {'tasks': [{'name': 'a', 'parents': ['z']}]}}",
         "\"z\" is among its parents"},
        {"{'workflow': {'tasks': [{'name': 'a', 'runtime': 1}, {'name': 'a'}]}}", "two jobs"},
        {"{'workflow': {'tasks': [{'name': 'a', 'runtime': 1, 'parents': ['a']}]}}", "cycle"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        write_json("run.json", cases[i][0]);
        RecordedRun run;
        Error error;
        assert_false(recorded_run_read(&run, "run.json", &error));
        assert_contains(error.message, cases[i][1]);
        recorded_run_free(&run);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(the_present_and_the_older_layout_give_the_same_run),
        scratch_test(a_mistake_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
