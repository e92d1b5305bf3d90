#include "model/workflow/runs/formats/stampede.h"

#include "common/base/text.h"
#include "model/workflow/runs/formats/stampede_tables.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_NESTING = 64, LEFT_OUT = -1 };

static const StampedeWorkflow *find_root(const StampedeTables *tables, Error *error) {
    const StampedeWorkflow *root = NULL;
    int count = 0;
    for (int w = 0; w < tables->workflow_count; w++) {
        if (tables->workflows[w].is_root) {
            root = &tables->workflows[w];
            count++;
        }
    }
    if (count == 1) {
        return root;
    }
    if (count == 0) {
        error_set(error, ERROR_USAGE, "it holds no workflow yet");
    } else {
        error_set(error, ERROR_USAGE, "it holds %d runs, where a submit directory's holds one",
                  count);
    }
    return NULL;
}

// Sub-workflows reuse names, so their jobs are named after the job that runs them: "plan/analyze".
// NULL for a job of a superseded sub-workflow. Sets *has_ended if any workflow around it has.
static char *full_name(const StampedeTables *tables, const StampedeJob *job, bool *has_ended) {
    char *name = text_copy(job->name);
    for (int depth = 0; depth < MAX_NESTING; depth++) {
        const StampedeWorkflow *workflow = &tables->workflows[job->workflow];
        *has_ended = *has_ended || workflow->has_ended;
        if (workflow->is_root) {
            return name;
        }
        if (workflow->superseded) {
            break;
        }
        char *inner = name;
        if (workflow->job < 0) {
            name = text_format("workflow_%lld/%s", (long long)workflow->id, inner);
            free(inner);
            return name;
        }
        job = &tables->jobs[workflow->job];
        name = text_format("%s/%s", job->name, inner);
        free(inner);
    }
    free(name);
    return NULL;
}

static double first_known(double value, double fallback) {
    return isnan(value) ? fallback : value;
}

// The start before the job's: after a rescue, the time that the workflow stood still is no delay.
static double start_before(const StampedeWorkflow *workflow, double time) {
    double start = NAN;
    for (int i = 0; i < workflow->start_count && workflow->starts[i] <= time; i++) {
        start = workflow->starts[i];
    }
    return start;
}

static void derive_times(StampedeTables *tables) {
    for (int e = 0; e < tables->edge_count; e++) {
        const DagEdge *edge = &tables->edges[e];
        const double *parent = tables->jobs[edge->parent].record.fields;
        double *ready = &tables->jobs[edge->child].record.fields[FIELD_READY];
        *ready =
            fmax(*ready, first_known(parent[FIELD_POST_SCRIPT_END], parent[FIELD_EXECUTE_END]));
    }
    for (StampedeJob *job = tables->jobs; job < tables->jobs + tables->job_count; job++) {
        double *at = job->record.fields;
        // A job on a grid or batch site can end before HTCondor has seen it execute.
        if (job->state == JOB_FINISHED && isnan(at[FIELD_EXECUTE_START])) {
            at[FIELD_EXECUTE_START] =
                fmax(at[FIELD_SUBMIT],
                     job->task_seconds > 0 ? at[FIELD_EXECUTE_END] - job->task_seconds : NAN);
        }
        double begun = first_known(at[FIELD_PRE_SCRIPT_START], at[FIELD_SUBMIT]);
        double ready =
            fmax(at[FIELD_READY], start_before(&tables->workflows[job->workflow], begun));
        at[FIELD_READY] = isnan(begun) ? NAN : first_known(ready, begun);
        at[FIELD_WMS_DELAY] = begun - at[FIELD_READY];
        at[FIELD_PRE_SCRIPT_DELAY] = at[FIELD_PRE_SCRIPT_END] - at[FIELD_PRE_SCRIPT_START];
        at[FIELD_QUEUE_DELAY] =
            at[FIELD_EXECUTE_START] - first_known(at[FIELD_PRE_SCRIPT_END], at[FIELD_SUBMIT]);
        at[FIELD_RUNTIME] = at[FIELD_EXECUTE_END] - at[FIELD_EXECUTE_START];
        at[FIELD_POST_SCRIPT_DELAY] = at[FIELD_POST_SCRIPT_END] - at[FIELD_POST_SCRIPT_START];
    }
}

static JobState final_state(JobState state, bool has_ended) {
    return !has_ended || !job_state_is_pending(state) ? state
           : state == JOB_RUNNING                     ? JOB_STOPPED
                                                      : JOB_NEVER_RAN;
}

// Sets each job's position in the run.
static bool add_jobs(RecordedRun *run, const StampedeTables *tables, const StampedeWorkflow *root,
                     int *positions, Error *error) {
    for (int i = 0; i < tables->job_count; i++) {
        const StampedeJob *job = &tables->jobs[i];
        bool has_ended = root->has_ended;
        char *name = full_name(tables, job, &has_ended);
        positions[i] = LEFT_OUT;
        if (!name) {
            continue;
        }
        positions[i] = recorded_run_add_job(run, name, error);
        if (job->was_retried_or_held && job->state == JOB_FINISHED) {
            name_list_add(&run->recovered, name);
        }
        free(name);
        if (positions[i] < 0) {
            return false;
        }
        run->jobs[positions[i]] = job->record;
        run->states[positions[i]] = final_state(job->state, has_ended);
    }
    return true;
}

// The job that runs a sub-workflow becomes the parent of that workflow's first jobs.
static bool add_edges(RecordedRun *run, const StampedeTables *tables, const int *positions,
                      Error *error) {
    bool *has_parent = memory_new(tables->job_count, sizeof *has_parent);
    bool ok = true;
    for (int e = 0; ok && e < tables->edge_count; e++) {
        int parent = positions[tables->edges[e].parent];
        int child = positions[tables->edges[e].child];
        has_parent[tables->edges[e].child] = true;
        ok = parent == LEFT_OUT || child == LEFT_OUT ||
             recorded_run_add_edge(run, parent, child, error);
    }
    for (int i = 0; ok && i < tables->job_count; i++) {
        int runner = tables->workflows[tables->jobs[i].workflow].job;
        ok = has_parent[i] || runner < 0 || positions[i] == LEFT_OUT ||
             recorded_run_add_edge(run, positions[runner], positions[i], error);
    }
    free(has_parent);
    return ok;
}

bool stampede_read(RecordedRun *run, const char *path, Error *error) {
    StampedeTables tables = {0};
    const StampedeWorkflow *root =
        stampede_tables_read(&tables, path, error) ? find_root(&tables, error) : NULL;
    bool read = root != NULL;
    if (read && tables.job_count > 0) {
        run->name = root->label ? text_copy(root->label) : NULL;
        run->started = root->start_count > 0 && isfinite(root->starts[0]) ? root->starts[0] : NAN;
        run->fields = STAMPEDE_FIELDS;
        derive_times(&tables);
        int *positions = memory_new(tables.job_count, sizeof *positions);
        read = add_jobs(run, &tables, root, positions, error) &&
               add_edges(run, &tables, positions, error);
        free(positions);
    }
    stampede_tables_free(&tables);
    return read;
}
