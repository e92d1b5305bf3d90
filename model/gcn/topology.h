// A graph as the convolutions use it: normalised sparse matrices with self-loops.
#pragma once

#include "model/gcn/gcn.h"
#include "model/kernels/kernels.h"

enum { MAX_DIRECTIONS = 2, SELF_LOOP = -1 };

typedef struct {
    int *starts, *sources;
    float *weights;
    int *edges; // the edge behind each entry, or SELF_LOOP
} Adjacency;

typedef struct {
    int job_count, edge_count;
    GcnEdge *edges;
    int *vectors; // NULL if no job has one
    // For each direction: a row lists a job's sources, and in the transpose, its targets.
    Adjacency incoming[MAX_DIRECTIONS], outgoing[MAX_DIRECTIONS];
} Topology;

static inline int direction_count(GcnEdges edges) {
    return edges == GCN_EDGES_SEPARATE ? 2 : 1;
}

// Copies the graph. `edge_weights` is as in GcnProbe.
Topology topology_make(const GcnGraph *graph, GcnEdges edges, const float *edge_weights);
void topology_release(Topology *topology);

static inline Sparse adjacency_sparse(const Adjacency *adjacency, int rows) {
    return (Sparse){rows, adjacency->starts, adjacency->sources, adjacency->weights};
}
