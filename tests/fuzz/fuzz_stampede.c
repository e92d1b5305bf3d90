// A Stampede database that loads must give a sound run. Changing a database's bytes seldom gets
// past SQLite, so the input is its rows: on each line a table's letter, then values after spaces.
// A line "x OFFSET BYTE" damages the file instead.
#include "tests/fuzz/harness.h"

#include "common/base/text.h"

#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char schema[] =
    "PRAGMA page_size = 512; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;"
    "CREATE TABLE workflow (wf_id INT, dax_label TEXT, parent_wf_id INT);"
    "CREATE TABLE workflowstate (wf_id INT, state TEXT, timestamp NUMERIC, restart_count INT);"
    "CREATE TABLE job (job_id INT, wf_id INT, exec_job_id TEXT, type_desc TEXT, clustered INT);"
    "CREATE TABLE job_edge (wf_id INT, parent_exec_job_id TEXT, child_exec_job_id TEXT);"
    "CREATE TABLE job_instance (job_instance_id INT, job_id INT, job_submit_seq INT,"
    " exitcode INT, subwf_id INT);"
    "CREATE TABLE jobstate (job_instance_id INT, state TEXT, timestamp NUMERIC,"
    " jobstate_submit_seq INT);"
    "CREATE TABLE invocation (job_instance_id INT, task_submit_seq INT, remote_cpu_time NUMERIC)";

static const char letters[] = "wsjeaki";
static const char *const inserts[] = {
    "INSERT INTO workflow VALUES (?, ?, ?)",
    "INSERT INTO workflowstate VALUES (?, ?, ?, ?)",
    "INSERT INTO job VALUES (?, ?, ?, ?, ?)",
    "INSERT INTO job_edge VALUES (?, ?, ?)",
    "INSERT INTO job_instance VALUES (?, ?, ?, ?, ?)",
    "INSERT INTO jobstate VALUES (?, ?, ?, ?)",
    "INSERT INTO invocation VALUES (?, ?, ?)",
};

static void insert_row(sqlite3 *database, const char *sql, char *values) {
    sqlite3_stmt *insert;
    harness_require(sqlite3_prepare_v2(database, sql, -1, &insert, NULL) == SQLITE_OK);
    char *rest;
    int column = 0;
    for (char *value = strtok_r(values, " ", &rest); value; value = strtok_r(NULL, " ", &rest)) {
        sqlite3_bind_text(insert, ++column, value, -1, SQLITE_STATIC);
    }
    harness_require(sqlite3_step(insert) == SQLITE_DONE);
    sqlite3_finalize(insert);
}

// Returns what follows the "x" of the last such line, or NULL.
static const char *write_database(const char *path, char *text) {
    sqlite3 *database;
    harness_require(sqlite3_open(path, &database) == SQLITE_OK &&
                    sqlite3_exec(database, schema, NULL, NULL, NULL) == SQLITE_OK);
    const char *damage = NULL;
    for (char *line = strtok(text, "\n"); line; line = strtok(NULL, "\n")) {
        const char *letter = strchr(letters, line[0]);
        if (letter) {
            insert_row(database, inserts[letter - letters], line + 1);
        }
        damage = line[0] == 'x' ? line + 1 : damage;
    }
    harness_require(sqlite3_exec(database, "COMMIT", NULL, NULL, NULL) == SQLITE_OK);
    sqlite3_close(database);
    return damage;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char path[] = "/tmp/wfhps-fuzz-XXXXXX";
    int descriptor = mkstemp(path);
    harness_require(descriptor >= 0);
    char *text = text_format("%.*s", (int)size, size > 0 ? (const char *)bytes : "");
    const char *damage = write_database(path, text);
    if (damage) {
        char *rest;
        off_t offset = (off_t)(strtoul(damage, &rest, 10) % lseek(descriptor, 0, SEEK_END));
        uint8_t byte = (uint8_t)strtoul(rest, NULL, 10);
        harness_require(pwrite(descriptor, &byte, 1, offset) == 1);
    }
    close(descriptor);
    harness_read_run(path);
    unlink(path);
    free(text);
    return 0;
}
