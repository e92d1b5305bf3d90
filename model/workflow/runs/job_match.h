// Pairs the names of a trace's rows with the jobs of a DAG.
#pragma once

#include "model/workflow/runs/dag.h"

// Start from a zeroed list.
typedef struct {
    char *text; // the names end to end, each with its zero
    size_t size, capacity;
    int count;
} NameList;

void name_list_add(NameList *list, const char *name);
// "a, b, c and 4 more". The caller frees the text.
ALLOCATES char *name_list_describe(const NameList *list);

// Finds the first DAG whose jobs are exactly these names, and sets rows[job] for it, which needs
// room for names->count. Else returns -1, with an error that names the jobs by which the names
// differ from the nearest DAG's.
int job_match(const NameList *names, const Dag *const *dags, int dag_count, int *rows,
              Error *error);
