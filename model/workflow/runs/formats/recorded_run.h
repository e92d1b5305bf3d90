// A run as a workflow system recorded it: its DAG, and the default columns that the record has.
#pragma once

#include "model/workflow/runs/columns.h"
#include "model/workflow/runs/job_match.h"
#include "model/workflow/runs/job_state.h"

typedef struct {
    char *name; // of the workflow; may be NULL
    Dag *dag;
    JobRecord *jobs; // in the DAG's order, once it is made
    uint8_t *states; // [job]: a JobState
    int job_count;
    FieldSet fields;
    double started;     // in epoch seconds, or NaN
    NameList recovered; // the jobs that finished, but only after a retry or a hold
    // While it is being read.
    cJSON *graph;
    cJSON **children;
    int edge_count;
    size_t capacity;
} RecordedRun;

// Reads a Pegasus submit directory, its database, or a WfFormat file. Every error is a usage error
// that starts with the path. Free the run even after a failure.
bool recorded_run_read(RecordedRun *run, const char *path, Error *error);
void recorded_run_free(RecordedRun *run);

// From a DAG's own file, or from a recorded run.
Dag *recorded_run_read_dag(const char *path, Error *error);

// For the reader of each format, which finds `jobs` and `states` in the order that it added them.

// Returns its position, or -1 past a limit. It starts as finished, with every field NaN.
int recorded_run_add_job(RecordedRun *run, const char *name, Error *error);
bool recorded_run_add_edge(RecordedRun *run, int parent, int child, Error *error);
