// The rows of a Stampede database that describe a run, copied out in one transaction.
#pragma once

#include "model/workflow/runs/columns.h"
#include "model/workflow/runs/job_state.h"

typedef struct {
    int64_t id;
    char *label;     // may be NULL
    bool is_root;    // rather than a sub-workflow
    bool has_ended;  // and was not started again
    bool superseded; // a sub-workflow that was planned anew for a retry
    int job;         // the position of the job that runs it, or -1
    double *starts;  // ascending; each rescue adds one
    int start_count;
} StampedeWorkflow;

typedef struct {
    int64_t id;
    char *name;
    int workflow;    // its position
    int64_t attempt; // the last job_instance
    bool was_attempted, failed_to_submit;
    bool was_retried_or_held;
    int subworkflow;     // the position of the last one that it ran, or -1
    JobState state;      // as it would be in a run that is still going
    double task_seconds; // how long its tasks ran, by Kickstart
    JobRecord record;    // the type, the times of the last attempt, and the CPU time
} StampedeJob;

typedef struct {
    StampedeWorkflow *workflows; // by id
    StampedeJob *jobs;           // by id
    DagEdge *edges;              // between positions in `jobs`
    int workflow_count, job_count, edge_count;
} StampedeTables;

// Start from zeroed tables, and free them even after a failure.
bool stampede_tables_read(StampedeTables *tables, const char *path, Error *error);
void stampede_tables_free(StampedeTables *tables);
