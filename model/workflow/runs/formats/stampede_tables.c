#include "model/workflow/runs/formats/stampede_tables.h"

#include "common/base/text.h"
#include "common/table/database.h"
#include "model/workflow/runs/formats/run_format.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_WAIT_MS = 10000, MAX_STARTS = 10000, NO_FIELD = FIELD_COUNT };

// Which job a job_instance is the last attempt of.
typedef struct {
    int64_t id;
    int job;
} LastAttempt;

typedef struct {
    Database *database;
    StampedeTables *tables;
    LastAttempt *attempts; // by id
    int attempt_count;
} StampedeReading;

// For arrays of structs that start with an id.
static int compare_ids(const void *a, const void *b) {
    int64_t left = *(const int64_t *)a;
    int64_t right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

static void *find_id(sqlite3_stmt *row, int column, void *items, int count, size_t size) {
    int64_t id = sqlite3_column_int64(row, column);
    bool is_null = sqlite3_column_type(row, column) == SQLITE_NULL;
    return count > 0 && !is_null ? bsearch(&id, items, count, size, compare_ids) : NULL;
}

static StampedeWorkflow *find_workflow(const StampedeReading *reading, sqlite3_stmt *row,
                                       int column) {
    return find_id(row, column, reading->tables->workflows, reading->tables->workflow_count,
                   sizeof(StampedeWorkflow));
}

static StampedeJob *find_job(const StampedeReading *reading, sqlite3_stmt *row, int column) {
    return find_id(row, column, reading->tables->jobs, reading->tables->job_count,
                   sizeof(StampedeJob));
}

// NULL for an attempt that was not its job's last.
static StampedeJob *find_attempted_job(const StampedeReading *reading, sqlite3_stmt *row) {
    const LastAttempt *attempt =
        find_id(row, 0, reading->attempts, reading->attempt_count, sizeof(LastAttempt));
    return attempt ? &reading->tables->jobs[attempt->job] : NULL;
}

// With a NULL column, whether there is such a table. Views do not count: one could run for ever.
static bool has_column(const Database *database, const char *table, const char *column) {
    return sqlite3_table_column_metadata(database->handle, NULL, table, column, NULL, NULL, NULL,
                                         NULL, NULL) == SQLITE_OK;
}

static sqlite3_stmt *query(const StampedeReading *reading, const char *sql) {
    return database_prepare(reading->database, sql, NULL);
}

static bool read_workflows(StampedeReading *reading, Error *error) {
    StampedeTables *tables = reading->tables;
    sqlite3_stmt *row = query(
        reading, has_column(reading->database, "workflow", "parent_wf_id") &&
                         has_column(reading->database, "workflow", "dax_label")
                     ? "SELECT wf_id, dax_label, parent_wf_id IS NULL FROM workflow ORDER BY 1"
                     : "SELECT DISTINCT wf_id, NULL, wf_id = (SELECT min(wf_id) FROM job) "
                       "FROM job ORDER BY 1");
    size_t capacity = 0;
    while (database_step(reading->database, row)) {
        if (tables->workflow_count == DAG_MAX_JOBS) {
            return error_usage(error, "more than the limit of %d workflows", DAG_MAX_JOBS);
        }
        tables->workflows = memory_reserve(tables->workflows, &capacity, tables->workflow_count + 1,
                                           sizeof *tables->workflows);
        const char *label = column_text(row, 1);
        tables->workflows[tables->workflow_count++] = (StampedeWorkflow){
            .id = sqlite3_column_int64(row, 0),
            .label = label[0] ? text_copy(label) : NULL,
            .is_root = sqlite3_column_int(row, 2) != 0,
            .job = -1,
        };
    }
    return true;
}

static void read_workflow_states(StampedeReading *reading) {
    if (!has_column(reading->database, "workflowstate", NULL)) {
        return;
    }
    // Within one second, the number of restarts tells a rescue from an instant end.
    sqlite3_stmt *row =
        query(reading, has_column(reading->database, "workflowstate", "restart_count")
                           ? "SELECT wf_id, state, timestamp FROM workflowstate "
                             "ORDER BY 3, restart_count, 2"
                           : "SELECT wf_id, state, timestamp FROM workflowstate ORDER BY 3, 2");
    while (database_step(reading->database, row)) {
        StampedeWorkflow *workflow = find_workflow(reading, row, 0);
        if (!workflow) {
            continue;
        }
        workflow->has_ended = text_equal(column_text(row, 1), "WORKFLOW_TERMINATED");
        if (!workflow->has_ended && workflow->start_count < MAX_STARTS) {
            workflow->starts =
                memory_resize(workflow->starts, workflow->start_count + 1, sizeof(double));
            workflow->starts[workflow->start_count++] = column_number(row, 2);
        }
    }
}

static double type_of(const char *description) {
    static const char *const computing[] = {"compute", "staged-compute", NULL};
    static const char *const transfers[] = {"stage-in-tx", "stage-out-tx", "inter-site-tx", NULL};
    return text_find(computing, description) >= 0   ? JOB_COMPUTE
           : text_find(transfers, description) >= 0 ? JOB_TRANSFER
                                                    : JOB_AUXILIARY;
}

static bool read_jobs(StampedeReading *reading, Error *error) {
    StampedeTables *tables = reading->tables;
    sqlite3_stmt *row = query(
        reading, "SELECT job_id, wf_id, exec_job_id, type_desc, clustered FROM job ORDER BY 1");
    size_t capacity = 0;
    while (database_step(reading->database, row)) {
        const StampedeWorkflow *workflow = find_workflow(reading, row, 1);
        if (!workflow) {
            return error_usage(error, "the job %.200s is of no workflow", column_text(row, 2));
        }
        if (tables->job_count == DAG_MAX_JOBS) {
            return error_usage(error, "more than the limit of %d jobs", DAG_MAX_JOBS);
        }
        tables->jobs =
            memory_reserve(tables->jobs, &capacity, tables->job_count + 1, sizeof *tables->jobs);
        StampedeJob *job = &tables->jobs[tables->job_count++];
        *job = (StampedeJob){
            .id = sqlite3_column_int64(row, 0),
            .name = text_copy(column_text(row, 2)),
            .workflow = (int)(workflow - tables->workflows),
            .subworkflow = -1,
            .state = JOB_WAITING,
        };
        for (int field = 0; field < FIELD_COUNT; field++) {
            job->record.fields[field] = NAN;
        }
        job->record.fields[FIELD_TYPE] = type_of(column_text(row, 3));
        job->record.fields[FIELD_IS_CLUSTERED] = sqlite3_column_int(row, 4) != 0;
    }
    return true;
}

static bool read_edges(StampedeReading *reading, Error *error) {
    StampedeTables *tables = reading->tables;
    sqlite3_stmt *row = query(reading, "SELECT p.job_id, c.job_id FROM job_edge e "
                                       "CROSS JOIN job p ON p.wf_id = e.wf_id AND p.exec_job_id = "
                                       "e.parent_exec_job_id "
                                       "CROSS JOIN job c ON c.wf_id = e.wf_id AND c.exec_job_id = "
                                       "e.child_exec_job_id");
    size_t capacity = 0;
    while (database_step(reading->database, row)) {
        const StampedeJob *parent = find_job(reading, row, 0);
        const StampedeJob *child = find_job(reading, row, 1);
        if (!parent || !child) {
            return error_usage(error, "the ids of its jobs are not whole numbers");
        }
        if (tables->edge_count == DAG_MAX_EDGES) {
            return error_usage(error, "more than the limit of %d edges", DAG_MAX_EDGES);
        }
        tables->edges =
            memory_reserve(tables->edges, &capacity, tables->edge_count + 1, sizeof(DagEdge));
        tables->edges[tables->edge_count++] =
            (DagEdge){(int)(parent - tables->jobs), (int)(child - tables->jobs)};
    }
    return true;
}

static void link_subworkflow(StampedeTables *tables, StampedeJob *job, StampedeWorkflow *workflow) {
    if (job->subworkflow >= 0) {
        tables->workflows[job->subworkflow].superseded = true;
    }
    job->subworkflow = (int)(workflow - tables->workflows);
    workflow->superseded = false;
    workflow->job = (int)(job - tables->jobs);
}

static void read_attempts(StampedeReading *reading) {
    StampedeTables *tables = reading->tables;
    char *sql = text_format(
        "SELECT job_instance_id, job_id, exitcode, %s FROM job_instance ORDER BY job_submit_seq, 1",
        has_column(reading->database, "job_instance", "subwf_id") ? "subwf_id" : "NULL");
    sqlite3_stmt *row = query(reading, sql);
    free(sql);
    while (database_step(reading->database, row)) {
        StampedeJob *job = find_job(reading, row, 1);
        StampedeWorkflow *subworkflow = find_workflow(reading, row, 3);
        if (job) {
            job->attempt = sqlite3_column_int64(row, 0);
            job->was_retried_or_held = job->was_attempted;
            job->was_attempted = true;
            job->state = sqlite3_column_int(row, 2) != 0 ? JOB_FAILED : JOB_RUNNING;
        }
        if (job && subworkflow && !subworkflow->is_root) {
            link_subworkflow(tables, job, subworkflow);
        }
    }
    reading->attempts = memory_new(tables->job_count, sizeof *reading->attempts);
    for (int job = 0; job < tables->job_count; job++) {
        if (tables->jobs[job].was_attempted) {
            reading->attempts[reading->attempt_count++] =
                (LastAttempt){tables->jobs[job].attempt, job};
        }
    }
    qsort(reading->attempts, reading->attempt_count, sizeof *reading->attempts, compare_ids);
}

// The database says _FAILED for a script where jobstate.log says _FAILURE. An evicted job executes
// again, and the last time counts.
static void apply_event(StampedeJob *job, const char *name, double time) {
    static const struct {
        const char *name;
        int field;
        JobState state;
    } events[] = {
        {"SUBMIT", FIELD_SUBMIT, JOB_RUNNING},
        {"EXECUTE", FIELD_EXECUTE_START, JOB_RUNNING},
        {"JOB_SUCCESS", FIELD_EXECUTE_END, JOB_FINISHED},
        {"POST_SCRIPT_STARTED", FIELD_POST_SCRIPT_START, JOB_RUNNING},
        {"POST_SCRIPT_SUCCESS", FIELD_POST_SCRIPT_END, JOB_FINISHED},
        {"PRE_SCRIPT_STARTED", FIELD_PRE_SCRIPT_START, JOB_RUNNING},
        {"PRE_SCRIPT_SUCCESS", FIELD_PRE_SCRIPT_END, JOB_RUNNING},
        {"JOB_HELD", NO_FIELD, JOB_HELD},
        {"JOB_RELEASED", NO_FIELD, JOB_RUNNING},
        {"JOB_FAILURE", FIELD_EXECUTE_END, JOB_FAILED},
        {"JOB_ABORTED", NO_FIELD, JOB_FAILED},
        {"SUBMIT_FAILED", NO_FIELD, JOB_FAILED},
        {"GRID_SUBMIT_FAILED", NO_FIELD, JOB_FAILED},
        {"GLOBUS_SUBMIT_FAILED", NO_FIELD, JOB_FAILED},
        {"PRE_SCRIPT_FAILED", FIELD_PRE_SCRIPT_END, JOB_FAILED},
        {"PRE_SCRIPT_FAILURE", FIELD_PRE_SCRIPT_END, JOB_FAILED},
        {"POST_SCRIPT_FAILED", FIELD_POST_SCRIPT_END, JOB_FAILED},
        {"POST_SCRIPT_FAILURE", FIELD_POST_SCRIPT_END, JOB_FAILED},
    };
    for (int i = 0; i < COUNT_OF(events); i++) {
        if (text_equal(name, events[i].name)) {
            if (events[i].field != NO_FIELD) {
                job->record.fields[events[i].field] = time;
            }
            job->was_retried_or_held |= events[i].state == JOB_HELD;
            // A failed submission is followed by a JOB_FAILURE, and may be repeated under the same
            // attempt.
            bool resubmitted = job->failed_to_submit && (events[i].field == FIELD_SUBMIT ||
                                                         events[i].field == FIELD_EXECUTE_START);
            if (resubmitted) {
                job->record.fields[FIELD_EXECUTE_END] = NAN;
                job->was_retried_or_held = true;
            }
            job->failed_to_submit =
                text_ends_with(name, "SUBMIT_FAILED") || (job->failed_to_submit && !resubmitted);
            job->state = job->state == JOB_FAILED && !resubmitted ? JOB_FAILED : events[i].state;
            return;
        }
    }
}

static void read_events(StampedeReading *reading) {
    sqlite3_stmt *row = query(reading, "SELECT job_instance_id, state, timestamp FROM jobstate "
                                       "ORDER BY 1, jobstate_submit_seq, 3");
    while (database_step(reading->database, row)) {
        StampedeJob *job = find_attempted_job(reading, row);
        if (job) {
            apply_event(job, column_text(row, 1), column_number(row, 2));
        }
    }
}

// A clustered job has an invocation for each task. Scripts have negative numbers.
static void read_tasks(StampedeReading *reading) {
    if (!has_column(reading->database, "invocation", "remote_cpu_time")) {
        return;
    }
    char *sql = text_format(
        "SELECT job_instance_id, remote_cpu_time, %s FROM invocation WHERE task_submit_seq >= 0",
        has_column(reading->database, "invocation", "remote_duration") ? "remote_duration"
                                                                       : "NULL");
    sqlite3_stmt *row = query(reading, sql);
    free(sql);
    while (database_step(reading->database, row)) {
        StampedeJob *job = find_attempted_job(reading, row);
        if (job && column_number(row, 1) >= 0) {
            double *total = &job->record.fields[FIELD_CPU_TIME];
            *total = fmax(*total, 0) + column_number(row, 1);
        }
        if (job) {
            job->task_seconds += fmax(column_number(row, 2), 0);
        }
    }
}

// A reader of a database in WAL mode creates two files beside it, and fails where it cannot. If
// they are absent no writer has it open, and "immutable" reads it without them.
static bool is_closed_wal(const char *path) {
    enum { READ_VERSION = 19, WAL = 2 };
    unsigned char header[READ_VERSION + 1] = {0};
    FILE *file = fopen(path, "re");
    bool is_wal = file && fread(header, sizeof header, 1, file) == 1 && header[READ_VERSION] == WAL;
    if (file) {
        fclose(file);
    }
    char *target = is_wal ? realpath(path, NULL) : NULL;
    char *log = text_format("%s-wal", target ? target : path);
    bool closed = is_wal && access(log, F_OK) != 0;
    free(log);
    free(target);
    return closed;
}

static bool check_database(const Database *database, Error *error) {
    switch (database->failure & 0xff) {
    case SQLITE_OK:
        return true;
    case SQLITE_BUSY:
        return error_usage(error, "the database stayed locked for %d s; try again",
                           LONGEST_WAIT_MS / 1000);
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        return error_usage(error, "the database is damaged or was copied in part; "
                                  "pegasus-monitord --replay writes it anew");
    default:
        return error_usage(error, "cannot be read as Pegasus's database: %s", database->detail);
    }
}

static bool check_tables(Database *database, Error *error) {
    static const char *const needed[] = {"job", "job_edge", "job_instance", "jobstate"};
    database_number(database, "SELECT count(*) FROM sqlite_master");
    for (int i = 0; !database->failure && i < COUNT_OF(needed); i++) {
        if (!has_column(database, needed[i], NULL)) {
            return error_usage(error,
                               "this is an SQLite database, but not Pegasus's record of a run: it "
                               "has no table \"%s\"; %s",
                               needed[i], run_formats_read);
        }
    }
    return check_database(database, error);
}

bool stampede_tables_read(StampedeTables *tables, const char *path, Error *error) {
    Database *database = is_closed_wal(path) ? database_open_immutable(path, path)
                                             : database_open_read_only(path, path);
    sqlite3_busy_timeout(database->handle, LONGEST_WAIT_MS);
    database_run(database, "BEGIN");
    StampedeReading reading = {.database = database, .tables = tables};
    bool read = check_tables(database, error) && read_workflows(&reading, error) &&
                check_database(database, error) && read_jobs(&reading, error) &&
                read_edges(&reading, error);
    if (read) {
        read_workflow_states(&reading);
        read_attempts(&reading);
        read_events(&reading);
        read_tasks(&reading);
        read = check_database(database, error);
    }
    free(reading.attempts);
    database_close(database);
    return read;
}

void stampede_tables_free(StampedeTables *tables) {
    for (int w = 0; w < tables->workflow_count; w++) {
        free(tables->workflows[w].label);
        free(tables->workflows[w].starts);
    }
    for (int job = 0; job < tables->job_count; job++) {
        free(tables->jobs[job].name);
    }
    free(tables->workflows);
    free(tables->jobs);
    free(tables->edges);
}
