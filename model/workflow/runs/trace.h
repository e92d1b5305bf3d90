// One run's trace: a table with a row for each job, in any order.
#pragma once

#include "common/table/table.h"
#include "model/workflow/runs/columns.h"
#include "model/workflow/runs/dag.h"
#include "model/workflow/runs/label.h"

enum { TRACE_MAX_BYTES = 1 << 30 };

extern const char trace_label_column[];

// Set the first five fields and zero the rest. One Trace reads any number of files in turn.
typedef struct {
    const Dag *const *dags; // the workflows that a run may belong to
    int dag_count;
    const Columns *columns;
    LabelSet *label_set;       // grows as labels are met; NULL if they are not wanted
    bool unlabelled_is_normal; // rather than an error

    int dag;         // the first that the run fits
    double *values;  // [job][column], as columns_make_features takes them
    uint8_t *labels; // [job]: positions in the set
    int *rows;       // [job]: which of the file's rows it has, from 0
    size_t capacity;
} Trace;

// Every error starts with the path.
bool trace_read(Trace *trace, const char *path, Error *error);
void trace_free(Trace *trace);
