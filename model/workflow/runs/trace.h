// One run's measurements, from a file of any format, arranged by the jobs of a DAG.
#pragma once

#include "common/base/file.h"
#include "model/workflow/runs/columns.h"
#include "model/workflow/runs/job_state.h"
#include "model/workflow/runs/label.h"

enum { TRACE_NEW_DAG = -1 };

// Set the first group of fields and zero the rest. One Trace reads any number of files in turn.
typedef struct {
    const Dag *const *dags; // the workflows that a run may belong to
    int dag_count;
    const Columns *columns;
    LabelSet *label_set;       // grows as labels are met; NULL if they are not wanted
    bool unlabelled_is_normal; // rather than an error
    // Accepts a run that lacks the columns which its format cannot have, or that holds a new DAG.
    bool for_judging;

    int dag;                 // the first that the run fits, or TRACE_NEW_DAG
    Dag *new_dag;            // whoever keeps it sets this to NULL
    double *values;          // [job][column], as columns_make_features takes them
    uint8_t *labels;         // [job]: positions in the set
    uint8_t *states;         // [job]: each a JobState
    bool lacks[COLUMNS_MAX]; // [column]
    double started;          // in epoch seconds, or NaN
    uint64_t origin;         // stands for the run that this is a copy of; 0 for a real run
    char *recovered;         // names the jobs that finished after a retry or a hold, or is NULL
} Trace;

// Every error starts with the path.
bool trace_read(Trace *trace, const char *path, Error *error);
void trace_free(Trace *trace);

const Dag *trace_dag(const Trace *trace);
// Fills [job][feature], with NaN for what is unknown: the columns that the run lacks, and the
// measurements of jobs that did not finish.
void trace_make_features(const Trace *trace, float *features);

// The most default columns that any of the runs has. All of them if none has a run time.
FieldSet trace_available_fields(const char *const *paths, int count);
// The DAG that most of the runs hold, by a sample of them. `name` may be NULL; else it is set to
// the workflow's, for the caller to free.
Dag *trace_common_dag(const char *const *paths, int count, char **name, Error *error);
