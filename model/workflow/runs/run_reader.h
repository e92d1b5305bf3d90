// Reads new runs for a trained model. Labels are neither needed nor looked at.
#pragma once

#include "model/workflow/runs/columns.h"
#include "model/workflow/runs/dag.h"

typedef struct RunReader RunReader;

typedef struct {
    int dag;               // the position of the first DAG that the run fits
    const float *features; // as in a data set's WorkflowRun; valid until the next read
} NewRun;

// The DAGs and columns must outlive the reader; the array of pointers is copied.
ALLOCATES RunReader *run_reader_new(const Dag *const *dags, int dag_count, const Columns *columns);
void run_reader_free(RunReader *reader);

// The error starts with the path, and names the columns that the file lacks, or the jobs by which
// it differs from the nearest DAG.
bool run_reader_read(RunReader *reader, const char *path, NewRun *run, Error *error);
