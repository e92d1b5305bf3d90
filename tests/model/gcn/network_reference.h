// Random problems for the network, and its forward pass written plainly, in double precision.
#pragma once

#include "model/gcn/gcn.h"

enum { PROBLEM_GRAPHS = 3 };

// Runs of random DAGs, bound to a network with random weights. The last graph has no job vectors.
// Some jobs of the others have none, and some jobs or runs have no label.
typedef struct {
    GcnShape shape;
    Gcn *gcn;
    GcnGraph graphs[PROBLEM_GRAPHS];
    GcnEdge *edges[PROBLEM_GRAPHS];
    int *vectors[PROBLEM_GRAPHS];
    int run_count;
    GcnRun *runs;
    float **features;
    int **labels;
    int *batch; // every run
    float *weights;
} NetworkProblem;

NetworkProblem problem_make(GcnShape shape, const int job_counts[PROBLEM_GRAPHS], int run_count,
                            int threads);
void problem_release(NetworkProblem *problem);
int problem_sample_count(const NetworkProblem *problem, int run);

// Both use the problem's `weights`, not the network's. `edge_weights` may be NULL.
void reference_predict(const NetworkProblem *problem, int run, const float *edge_weights,
                       double *probabilities);
// The weighted mean cross-entropy of the first `run_count` runs. `class_weights` may be NULL.
double reference_loss(const NetworkProblem *problem, int run_count, const float *class_weights,
                      const float *edge_weights);
