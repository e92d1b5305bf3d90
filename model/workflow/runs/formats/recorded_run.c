#include "model/workflow/runs/formats/recorded_run.h"

#include "common/base/text.h"
#include "model/workflow/runs/formats/run_format.h"
#include "model/workflow/runs/formats/stampede.h"
#include "model/workflow/runs/formats/wfformat.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

int recorded_run_add_job(RecordedRun *run, const char *name, Error *error) {
    if (run->job_count == DAG_MAX_JOBS) {
        error_set(error, ERROR_USAGE, "more than the limit of %d jobs", DAG_MAX_JOBS);
        return -1;
    }
    if (name[0] == '\0' || strlen(name) > DAG_MAX_NAME_BYTES) {
        error_set(error, ERROR_USAGE, "a job's name must have 1 to %d bytes", DAG_MAX_NAME_BYTES);
        return -1;
    }
    int job = run->job_count++;
    if ((size_t)job == run->capacity) {
        run->jobs = memory_reserve(run->jobs, &run->capacity, job + 1, sizeof *run->jobs);
        run->states = memory_resize(run->states, run->capacity, sizeof *run->states);
        run->children = memory_resize(run->children, run->capacity, sizeof(cJSON *));
    }
    for (int field = 0; field < FIELD_COUNT; field++) {
        run->jobs[job].fields[field] = NAN;
    }
    run->states[job] = JOB_FINISHED;
    run->children[job] = memory_check(cJSON_AddArrayToObject(run->graph, name));
    return job;
}

bool recorded_run_add_edge(RecordedRun *run, int parent, int child, Error *error) {
    if (run->edge_count++ == DAG_MAX_EDGES) {
        return error_usage(error, "more than the limit of %d edges", DAG_MAX_EDGES);
    }
    cJSON_AddItemToArray(run->children[parent],
                         cJSON_CreateStringReference(run->children[child]->string));
    return true;
}

static bool check_values(const JobRecord *record, const char *name, Error *error) {
    for (int field = 0; field < FIELD_COUNT; field++) {
        if (fabs(record->fields[field]) > COLUMN_MAX_VALUE) {
            return error_usage(error, "the %s of %.200s is beyond the limit of %g",
                               field_names[field], name, COLUMN_MAX_VALUE);
        }
    }
    return true;
}

// Makes the DAG, and puts the jobs in its order.
static bool arrange_jobs(RecordedRun *run, Error *error) {
    if (run->job_count == 0) {
        return error_usage(error, "it holds no jobs");
    }
    run->dag = dag_from_json(run->graph, error);
    if (!run->dag) {
        return false;
    }
    JobRecord *jobs = memory_new(run->job_count, sizeof *jobs);
    uint8_t *states = memory_new(run->job_count, sizeof *states);
    bool *seen = memory_new(run->job_count, sizeof *seen);
    bool ok = true;
    for (int i = 0; ok && i < run->job_count; i++) {
        const char *name = run->children[i]->string;
        int job = dag_find(run->dag, name);
        ok = (!seen[job] || error_usage(error, "two jobs are named \"%.200s\"", name)) &&
             check_values(&run->jobs[i], name, error);
        seen[job] = true;
        jobs[job] = run->jobs[i];
        // A sum or product has digits that no record has.
        jobs[job].fields[FIELD_CPU_TIME] = round(1e6 * jobs[job].fields[FIELD_CPU_TIME]) / 1e6;
        states[job] = run->states[i];
    }
    free(seen);
    free(run->jobs);
    free(run->states);
    run->jobs = jobs;
    run->states = states;
    return ok;
}

static bool read_format(RecordedRun *run, const char *path, Error *error) {
    RunFormat format = run_format_of(path);
    if (format == RUN_FORMAT_TRACE) {
        if (!run_format_refuse_other(path, error)) {
            return false;
        }
        return error_usage(error, "expected a Pegasus submit directory, its *.stampede.db or a "
                                  "WfFormat file; a CSV trace holds no DAG");
    }
    if (format == RUN_FORMAT_WFFORMAT) {
        return wfformat_read(run, path, error);
    }
    char *file = run_format_find_database(path, error);
    bool read = file && stampede_read(run, file, error);
    free(file);
    return read;
}

bool recorded_run_read(RecordedRun *run, const char *path, Error *error) {
    *run = (RecordedRun){.started = NAN, .graph = memory_check(cJSON_CreateObject())};
    bool read = read_format(run, path, error) && arrange_jobs(run, error);
    cJSON_Delete(run->graph);
    free(run->children);
    run->graph = NULL;
    run->children = NULL;
    if (!read) {
        error->kind = ERROR_USAGE;
        error_prepend(error, "%s", path);
    }
    return read;
}

void recorded_run_free(RecordedRun *run) {
    free(run->name);
    free(run->recovered.text);
    dag_free(run->dag);
    free(run->jobs);
    free(run->states);
}

Dag *recorded_run_read_dag(const char *path, Error *error) {
    Dag *dag = dag_read(path, error);
    if (dag) {
        return dag;
    }
    RunFormat format = run_format_of(path);
    if (format == RUN_FORMAT_TRACE) {
        if (!run_format_refuse_other(path, error)) {
            error_prepend(error, "%s", path);
        }
        return NULL;
    }
    RecordedRun run;
    Error as_run;
    if (recorded_run_read(&run, path, &as_run)) {
        dag = run.dag;
        run.dag = NULL;
    } else if (format == RUN_FORMAT_PEGASUS || run.job_count > 0) {
        *error = as_run;
    }
    recorded_run_free(&run);
    return dag;
}
