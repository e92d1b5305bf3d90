#include "tests/support/stampede_file.h"

#include "common/base/text.h"
#include "tests/support/testing.h"

#include <stdlib.h>
#include <string.h>

static const char schema[] =
    "PRAGMA synchronous = OFF;"
    "CREATE TABLE workflow (wf_id INTEGER PRIMARY KEY, dax_label, parent_wf_id INTEGER);"
    "CREATE TABLE workflowstate (wf_id, state, timestamp NUMERIC, restart_count);"
    "CREATE TABLE job (job_id INTEGER PRIMARY KEY, wf_id INTEGER, exec_job_id TEXT, type_desc,"
    " clustered, UNIQUE (wf_id, exec_job_id));"
    "CREATE TABLE job_edge (wf_id INTEGER, parent_exec_job_id TEXT, child_exec_job_id TEXT);"
    "CREATE TABLE job_instance (job_instance_id INTEGER PRIMARY KEY, job_id, job_submit_seq,"
    " subwf_id, exitcode);"
    "CREATE TABLE jobstate (job_instance_id, state, timestamp NUMERIC, jobstate_submit_seq);"
    "CREATE TABLE invocation (job_instance_id, task_submit_seq, remote_cpu_time);"
    "INSERT INTO workflow VALUES (1, 'example', NULL);"
    "INSERT INTO workflowstate VALUES (1, 'WORKFLOW_STARTED', 1000, 0);";

sqlite3 *stampede_file_create(const char *path) {
    write_text(path, "");
    sqlite3 *database;
    assert_int_equal(sqlite3_open(path, &database), SQLITE_OK);
    stampede_file_run(database, "%s", schema);
    return database;
}

void stampede_file_run(sqlite3 *database, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    if (sqlite3_exec(database, sql, NULL, NULL, NULL) != SQLITE_OK) {
        fail_msg("%s: %s", sql, sqlite3_errmsg(database));
    }
    sqlite3_free(sql);
}

void stampede_file_add_job(sqlite3 *database, int workflow, const char *name, const char *type,
                           const char *parent) {
    stampede_file_run(database, "INSERT INTO job VALUES (NULL, %d, %Q, %Q, 0)", workflow, name,
                      type);
    if (parent) {
        stampede_file_run(database, "INSERT INTO job_edge VALUES (%d, %Q, %Q)", workflow, parent,
                          name);
    }
}

void stampede_file_add_attempt(sqlite3 *database, const char *name, const char *events) {
    stampede_file_run(database,
                      "INSERT INTO job_instance SELECT NULL, max(job_id),"
                      " (SELECT count(*) FROM job_instance), NULL, NULL"
                      " FROM job WHERE exec_job_id = %Q",
                      name);
    sqlite3_int64 attempt = sqlite3_last_insert_rowid(database);
    char *words = text_copy(events);
    int number = 0;
    for (const char *state = strtok(words, " "); state; state = strtok(NULL, " ")) {
        stampede_file_run(database, "INSERT INTO jobstate VALUES (%lld, %Q, %s, %d)", attempt,
                          state, strtok(NULL, " "), ++number);
    }
    free(words);
}

int stampede_file_add_success(sqlite3 *database, const char *name, int submit, int runtime) {
    int end = submit + 2 + runtime;
    char *events = text_format("SUBMIT %d EXECUTE %d JOB_TERMINATED %d JOB_SUCCESS %d "
                               "POST_SCRIPT_STARTED %d POST_SCRIPT_SUCCESS %d",
                               submit, submit + 2, end - 1, end, end, end + 5);
    stampede_file_add_attempt(database, name, events);
    free(events);
    return end + 5;
}

void stampede_file_add_task(sqlite3 *database, int number, double cpu_time) {
    stampede_file_run(database,
                      "INSERT INTO invocation SELECT max(job_instance_id), %d, %f "
                      "FROM job_instance",
                      number, cpu_time);
}

void stampede_file_end(sqlite3 *database, int workflow, int time) {
    stampede_file_run(database,
                      "INSERT INTO workflowstate SELECT wf_id, 'WORKFLOW_TERMINATED', %d,"
                      " max(restart_count) FROM workflowstate WHERE wf_id = %d",
                      time, workflow);
}
