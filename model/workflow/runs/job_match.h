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

// Which of a DAG's jobs a run may have no row for.
typedef enum {
    MISSING_LATER_JOBS,   // two or more, together with all that depend on them: it ended early
    MISSING_SUBWORKFLOWS, // those of sub-workflows that were not yet planned
} MissingJobs;

// Sets *dag to the first DAG whose jobs are exactly these names, or else to the smallest that has
// them all and lacks only what may be missing. Returns each job's row or -1, for the caller to
// free. Else NULL, with an error that names the jobs by which the names differ from the nearest
// DAG's.
int *job_match(const NameList *names, const Dag *const *dags, int dag_count, MissingJobs missing,
               int *dag, Error *error);
