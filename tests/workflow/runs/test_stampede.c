#include "common/base/text.h"
#include "model/workflow/runs/formats/recorded_run.h"
#include "tests/support/stampede_file.h"
#include "tests/support/testing.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

static RecordedRun run;

static void read_run(const char *path) {
    Error error;
    recorded_run_free(&run);
    assert_ok(recorded_run_read(&run, path, &error), &error);
}

static int job_named(const char *name) {
    int job = dag_find(run.dag, name);
    assert_true(job >= 0);
    return job;
}

static double field(const char *name, TraceField which) {
    return run.jobs[job_named(name)].fields[which];
}

static void assert_states(const char *expected) {
    char *states = job_states_describe(run.states, run.dag);
    assert_string_equal(states ? states : "", expected);
    free(states);
}

static void assert_refused(const char *path, const char *reason) {
    Error error;
    recorded_run_free(&run);
    assert_false(recorded_run_read(&run, path, &error));
    assert_contains(error.message, path);
    assert_contains(error.message, reason);
}

// fetch, then work, then tidy. Only fetch has run, until 1022.
static sqlite3 *begin_chain(void) {
    sqlite3 *database = stampede_file_create("run/example-0.stampede.db");
    stampede_file_add_job(database, 1, "fetch", "stage-in-tx", NULL);
    stampede_file_add_job(database, 1, "work", "compute", "fetch");
    stampede_file_add_job(database, 1, "tidy", "cleanup", "work");
    stampede_file_add_success(database, "fetch", 1005, 10);
    return database;
}

TEST(a_clustered_job_that_was_retried_has_its_last_attempt_and_all_its_tasks) {
    sqlite3 *database = begin_chain();
    stampede_file_run(database, "UPDATE job SET clustered = 1 WHERE exec_job_id = 'work'");
    stampede_file_add_attempt(database, "work", "SUBMIT 1025 EXECUTE 1026 JOB_FAILURE 1030");
    stampede_file_add_task(database, 1, 100);
    stampede_file_add_success(database, "work", 1040, 60);
    stampede_file_add_task(database, 1, 20.5);
    stampede_file_add_task(database, 2, 30);
    stampede_file_add_task(database, -2, 7);
    stampede_file_add_success(database, "tidy", 1110, 1);
    stampede_file_end(database, 1, 1120);
    sqlite3_close(database);
    read_run("run");
    assert_states("");
    const double expected[FIELD_COUNT] = {JOB_COMPUTE, 1,    1022, NAN, NAN, 1040, 1042,
                                          1102,        1102, 1107, 18,  NAN, 2,    60,
                                          5,           NAN,  NAN,  NAN, NAN, 50.5};
    for (int f = 0; f < FIELD_COUNT; f++) {
        assert_true(isnan(expected[f]) ? isnan(field("work", f)) : field("work", f) == expected[f]);
    }
    assert_close(field("fetch", FIELD_READY), 1000, 0);
    assert_close(field("fetch", FIELD_TYPE), JOB_TRANSFER, 0);
    assert_close(field("tidy", FIELD_TYPE), JOB_AUXILIARY, 0);
    assert_int_equal(run.dag->edge_count, 2);
    assert_int_equal(run.recovered.count, 1);
    assert_string_equal(run.recovered.text, "work");
}

TEST(each_way_to_end_gives_its_state) {
    static const struct {
        const char *events, *while_going, *afterwards;
    } cases[] = {
        {"SUBMIT 1030", "work is still running", "work never ended"},
        {"SUBMIT 1030 EXECUTE 1031 JOB_EVICTED 1035", "work is still running", "work never ended"},
        {"SUBMIT 1030 JOB_HELD 1031", "work is held", "work is held"},
        {"SUBMIT 1030 JOB_HELD 1031 JOB_RELEASED 1040", "work is still running",
         "work never ended"},
        {"SUBMIT 1030 JOB_HELD 1031 JOB_ABORTED 1040", "work failed", "work failed"},
        {"SUBMIT 1030 GRID_SUBMIT_FAILED 1031", "work failed", "work failed"},
        {"SUBMIT_FAILED 1030", "work failed", "work failed"},
        {"SUBMIT_FAILED 1030 SUBMIT 1035", "work is still running", "work never ended"},
        {"SUBMIT_FAILED 1030 JOB_FAILURE 1030", "work failed", "work failed"},
        {"SUBMIT_FAILED 1030 JOB_FAILURE 1030 SUBMIT 1035", "work is still running",
         "work never ended"},
        {"SUBMIT 1030 GRID_SUBMIT_FAILED 1031 JOB_FAILURE 1031 EXECUTE 1040",
         "work is still running", "work never ended"},
        {"SUBMIT_FAILED 1030 SUBMIT 1035 EXECUTE 1036 JOB_FAILURE 1040", "work failed",
         "work failed"},
        {"PRE_SCRIPT_STARTED 1025 PRE_SCRIPT_FAILED 1030", "work failed", "work failed"},
        {"SUBMIT 1030 EXECUTE 1031 JOB_FAILURE 1035 POST_SCRIPT_STARTED 1035", "work failed",
         "work failed"},
        {"SUBMIT 1030 EXECUTE 1031 JOB_SUCCESS 1035 POST_SCRIPT_FAILED 1040", "work failed",
         "work failed"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        sqlite3 *database = begin_chain();
        stampede_file_add_attempt(database, "work", cases[i].events);
        for (int ended = 0; ended < 2; ended++) {
            read_run("run");
            char *expected = ended ? text_format("%s; tidy never ran", cases[i].afterwards)
                                   : text_format("%s; tidy has yet to start", cases[i].while_going);
            assert_states(expected);
            free(expected);
            stampede_file_end(database, 1, 1100);
        }
        assert_int_equal(job_states_culprit(run.states, run.dag), job_named("work"));
        sqlite3_close(database);
    }
}

TEST(a_job_that_was_never_seen_to_execute_still_has_a_run_time) {
    sqlite3 *database = begin_chain();
    stampede_file_add_attempt(database, "work", "SUBMIT 1030 JOB_SUCCESS 1090");
    stampede_file_add_task(database, 1, 15);
    stampede_file_add_attempt(database, "tidy", "SUBMIT 1100 JOB_SUCCESS 1107");
    stampede_file_run(database, "ALTER TABLE invocation ADD remote_duration DEFAULT 20");
    sqlite3_close(database);
    read_run("run");
    assert_close(field("work", FIELD_RUNTIME), 20, 0);
    assert_close(field("work", FIELD_QUEUE_DELAY), 40, 0);
    assert_close(field("tidy", FIELD_RUNTIME), 7, 0);
}

TEST(the_wait_for_a_rescue_is_no_delay) {
    sqlite3 *database = begin_chain();
    stampede_file_add_attempt(database, "work", "SUBMIT 1025 EXECUTE 1026 JOB_FAILURE 1030");
    stampede_file_end(database, 1, 1040);
    stampede_file_run(database,
                      "INSERT INTO workflowstate VALUES (1, 'WORKFLOW_STARTED', 9000, 1)");
    stampede_file_add_success(database, "work", 9004, 60);
    sqlite3_close(database);
    read_run("run");
    assert_states("tidy has yet to start");
    assert_close(field("work", FIELD_WMS_DELAY), 4, 0);
}

static void plan_subworkflow(sqlite3 *database, int workflow, const char *events) {
    stampede_file_add_attempt(database, "plan", events);
    stampede_file_run(database,
                      "INSERT INTO workflow VALUES (%d, 'inner', 1);"
                      "INSERT INTO workflowstate VALUES (%d, 'WORKFLOW_STARTED', 1030, 0);"
                      "UPDATE job_instance SET subwf_id = %d"
                      " WHERE job_instance_id = (SELECT max(job_instance_id) FROM job_instance)",
                      workflow, workflow, workflow);
    stampede_file_add_job(database, workflow, "fetch", "compute", NULL);
}

TEST(a_subworkflow_keeps_its_own_names_and_takes_the_blame) {
    sqlite3 *database = begin_chain();
    stampede_file_add_job(database, 1, "plan", "dax", "fetch");
    plan_subworkflow(database, 2, "SUBMIT 1025 EXECUTE 1026 JOB_FAILURE 1030");
    plan_subworkflow(database, 3, "SUBMIT 1035 EXECUTE 1036 JOB_FAILURE 1090");
    stampede_file_add_attempt(database, "fetch", "SUBMIT 1040 EXECUTE 1041 JOB_FAILURE 1080");
    sqlite3_close(database);
    read_run("run");
    assert_int_equal(run.job_count, 5);
    assert_int_equal(run.dag->edge_count, 4);
    assert_close(field("fetch", FIELD_RUNTIME), 10, 0);
    assert_close(field("plan/fetch", FIELD_RUNTIME), 39, 0);
    assert_int_equal(job_states_culprit(run.states, run.dag), job_named("plan/fetch"));
}

TEST(a_database_is_read_while_it_is_written_and_nothing_is_left_beside_it) {
    sqlite3 *database = begin_chain();
    stampede_file_run(database, "PRAGMA journal_mode = WAL");
    stampede_file_add_success(database, "work", 1030, 60);
    stampede_file_run(database, "BEGIN");
    stampede_file_add_success(database, "tidy", 1110, 1);
    read_run("run/example-0.stampede.db");
    assert_states("tidy has yet to start");
    stampede_file_run(database, "COMMIT");
    sqlite3_close(database);
    read_run("run/");
    assert_states("");
    assert_int_equal(access("run/example-0.stampede.db-wal", F_OK), -1);
    assert_int_equal(access("run/example-0.stampede.db-shm", F_OK), -1);
}

TEST(what_is_no_whole_database_is_named) {
    sqlite3 *database = begin_chain();
    stampede_file_run(database, "INSERT INTO job_edge VALUES (1, 'tidy', 'fetch')");
    assert_refused("run", "cycle");
    stampede_file_run(database, "DROP TABLE jobstate");
    assert_refused("run", "no table \"jobstate\"");
    sqlite3_close(database);
    assert_int_equal(truncate("run/example-0.stampede.db", 5000), 0);
    assert_refused("run", "damaged");
    write_text("other/jobstate.log", "1677913790 INTERNAL *** MONITORD_STARTED ***\n");
    assert_refused("other", "holds no *.stampede.db");
    assert_refused("other/jobstate.log", "give the submit directory");
    write_text("other/w.dag", "# PEGASUS\nJOB a a.sub\n");
    assert_refused("other/w.dag", "DAGMan input file");
    write_text("trace.txt", "task_id\thash\tname\n1\tab/cd\tx\n");
    assert_refused("trace.txt", "Nextflow trace");
    write_text("run.json", "Exported today\n{\"schemaVersion\": \"1.5\"}\n");
    assert_refused("run.json", "other text before");
    assert_refused("absent", "No such file");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_clustered_job_that_was_retried_has_its_last_attempt_and_all_its_tasks),
        scratch_test(each_way_to_end_gives_its_state),
        scratch_test(a_job_that_was_never_seen_to_execute_still_has_a_run_time),
        scratch_test(the_wait_for_a_rescue_is_no_delay),
        scratch_test(a_subworkflow_keeps_its_own_names_and_takes_the_blame),
        scratch_test(a_database_is_read_while_it_is_written_and_nothing_is_left_beside_it),
        scratch_test(what_is_no_whole_database_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
