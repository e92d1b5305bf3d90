// Places a DAG's jobs in columns, with every edge running left to right.
#pragma once

#include "model/workflow/runs/dag.h"

typedef struct {
    int column;
    double row; // at least 1 from the others of its column
} JobPosition;

// Returns a place for each job, for the caller to free. Only those that are shown get a real one.
ALLOCATES JobPosition *layout_place(const Dag *dag, const bool *shown);
