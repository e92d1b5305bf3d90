// Reads new runs for a trained model. Labels are neither needed nor looked at.
#pragma once

#include "model/workflow/runs/trace.h"

typedef struct RunReader RunReader;

// The arrays are valid until the next read.
typedef struct {
    int dag;               // the position of the first DAG that the run fits
    const float *features; // [job][feature], with NaN for what is unknown
    const uint8_t *states; // [job]: each a JobState
    const bool *lacks;     // [column]: those that its format does not record
    const char *recovered; // as in a Trace
    // The run's own DAG, if it fits no other: then the caller's, to be kept while the reader lives.
    // It takes the next position.
    Dag *new_dag;
} NewRun;

// The DAGs and columns must outlive the reader; the array of pointers is copied.
ALLOCATES RunReader *run_reader_new(const Dag *const *dags, int dag_count, const Columns *columns);
void run_reader_free(RunReader *reader);

// The error starts with the path, and names the columns that the file lacks, or the jobs by which
// it differs from the nearest DAG.
bool run_reader_read(RunReader *reader, const char *path, NewRun *run, Error *error);
