// A workflow's jobs and their dependencies, from JSON of the form {"job": ["child", ...]}.
#pragma once

#include "common/base/error.h"
#include "common/base/memory.h"

#include <cJSON.h>
#include <stdint.h>

enum {
    DAG_MAX_JOBS = 200000,
    DAG_MAX_EDGES = 2000000,
    DAG_MAX_BYTES = 64 << 20,
    DAG_MAX_NAME_BYTES = 1000,
};

typedef struct {
    int parent, child;
} DagEdge;

// Jobs are sorted by key, and edges by parent and then child, whatever their order in the file.
typedef struct {
    int job_count, edge_count;
    char **jobs;      // the names as written
    char **keys;      // the names less the date stamp that changes from run to run
    DagEdge *edges;   // no repeats and no cycles
    int *first_edges; // the edges from job j run from first_edges[j] to first_edges[j + 1]
    int *order;       // the jobs, with every parent before its children
    int *slots;       // a hash table for dag_find
    int slot_count;
} Dag;

// Failures are usage errors. A child that has no entry of its own is a job without children.
Dag *dag_read(const char *path, Error *error);
Dag *dag_from_json(const cJSON *json, Error *error);
void dag_free(Dag *dag);

// What dag_from_json turns back into the same DAG. The caller deletes it.
ALLOCATES cJSON *dag_to_json(const Dag *dag);

// The position of the job that has this name, with any date stamp, or -1.
int dag_find(const Dag *dag, const char *name);

// Whether the job is of the sub-workflow that `runner` runs, and so is named "RUNNER/...".
bool dag_is_inside(const char *name, const char *runner);

// Continues `hash` with the keys and edges.
uint64_t dag_hash(uint64_t hash, const Dag *dag);
