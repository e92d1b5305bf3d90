// The graph convolutional network: arithmetic alone, with no notion of files, splits or settings.
//
//   each layer   h = relu(A h W + b), where A = D^-1/2 (edges + I) D^-1/2
//   pooling      over the jobs of a run
//   head         softmax(dropout(relu(h W + b)) W + b), for each job or for the pooled run
//
// A GcnShape with only its sizes set and two layers is the published model; at graph level, add
// mean pooling. No result depends on the number of threads. One Gcn serves one caller at a time.
#pragma once

#include "common/base/memory.h"
#include "model/optimiser.h"

#include <stdbool.h>
#include <stdint.h>

enum { GCN_MAX_LAYERS = 8, GCN_NO_LABEL = -1, GCN_NO_VECTOR = -1 };

typedef enum { GCN_NODE_LEVEL, GCN_GRAPH_LEVEL } GcnLevel;

typedef enum {
    GCN_EDGES_DOWN,    // messages pass from parents to children
    GCN_EDGES_UP,      // from children to parents
    GCN_EDGES_BOTH,    // both ways alike, as in an undirected graph
    GCN_EDGES_SEPARATE // both ways, each through weights of its own
} GcnEdges;

// What a layer adds of the job's own input, before the ReLU.
typedef enum {
    GCN_SKIP_NONE,
    GCN_SKIP_IDENTITY, // the input itself; the first layer, which changes the width, learns it
    GCN_SKIP_LEARNED   // the input times weights of its own
} GcnSkip;

// At node level the head sees the pooled run beside the job. Graph level needs some pooling.
typedef enum { GCN_POOL_NONE, GCN_POOL_MEAN, GCN_POOL_MAX, GCN_POOL_BOTH } GcnPooling;

// Of the factors in the dense products. Weights and sums are always float32.
typedef enum { GCN_FLOAT32, GCN_BFLOAT16 } GcnPrecision;

// The caller checks the ranges: sizes are positive, and the parameters number under 2^31.
typedef struct {
    int feature_count, hidden_size, class_count;
    int layer_count; // 1 to GCN_MAX_LAYERS
    GcnLevel level;
    GcnEdges edges;
    GcnSkip skip;
    GcnPooling pooling;
    int vector_count; // learned job vectors, added in the first layer; may be 0
} GcnShape;

typedef struct {
    int parent, child;
} GcnEdge;

typedef struct {
    int job_count; // at least 1
    int edge_count;
    const GcnEdge *edges;
    const int *vectors; // each job's learned vector or GCN_NO_VECTOR; NULL if no job has one
} GcnGraph;

typedef struct {
    int graph;             // its index among the bound graphs
    const float *features; // job_count x feature_count, already scaled
    // A class for each job, or one for the run at graph level. GCN_NO_LABEL keeps a job or run out
    // of the loss. May be NULL for a run that is only predicted.
    const int *labels;
} GcnRun;

typedef struct {
    AdamSettings adam;
    const float *class_weights; // class_count of them; NULL for equal ones
    float dropout;              // in the head; each rate is below 1
    float layer_dropout;        // after each convolution
    float vector_dropout;       // the chance that a run goes without its job vectors
    GcnPrecision precision; // bfloat16 gives way to float32, with one warning, where it cannot run
    // How many run numbers follow the batch in its array, to be trained on next. Their features are
    // fetched into cache early. It changes no result.
    int upcoming_count;
} GcnTraining;

// A named part of the block of weights: rows x columns, row-major, with no gaps. Inputs run along
// the rows, except in "output.weight", which has a row for each class.
typedef struct {
    char name[32];
    int rows, columns;
    int offset;
} GcnTensor;

typedef struct Gcn Gcn;

// The seed draws the initial weights and the dropout.
ALLOCATES Gcn *gcn_create(const GcnShape *shape, uint64_t seed, int threads);
void gcn_destroy(Gcn *gcn);
const GcnShape *gcn_shape(const Gcn *gcn);

// The tensors belong to the network, and cover a block of gcn_weight_count floats.
const GcnTensor *gcn_tensors(const Gcn *gcn, int *count);
int gcn_weight_count(const Gcn *gcn);
void gcn_get_weights(const Gcn *gcn, float *weights);
void gcn_set_weights(Gcn *gcn, const float *weights);
// Moves each value of such a block towards its weight, by `rate` of the way.
void gcn_update_average(const Gcn *gcn, float *average, float rate);
// Saves or restores all that gcn_step changes. Not for a network on a GPU.
void gcn_transfer(Gcn *gcn, Checkpoint *checkpoint);

// Replaces the runs that the calls below refer to by index. Graphs and the array of runs are
// copied. Features and labels are not: they must stay, unchanged, while they are bound.
void gcn_bind(Gcn *gcn, const GcnGraph *graphs, int graph_count, const GcnRun *runs, int run_count);

// What the first layer multiplies, for every bound run, so that it is not made again in each epoch.
// It changes no result. NULL on a GPU, and where it would not pay: if it is too large, or in
// float32 for batches that are `shuffled`, since gathering its rows then takes as long as making
// them.
typedef struct GcnInputCache GcnInputCache;
GcnInputCache *gcn_input_cache_create(Gcn *gcn, GcnPrecision precision, bool shuffled);
void gcn_input_cache_destroy(GcnInputCache *cache);
// Until it is next bound, the network reads this cache, which may be NULL. Networks of one shape
// that are bound to the same runs can share one, also on different threads.
void gcn_use_input_cache(Gcn *gcn, const GcnInputCache *cache);

// One step of Adam on a batch of any size and any mix of graphs. Returns the loss before the step:
// the mean cross-entropy, weighted by class. A batch with no labels returns 0 and changes nothing.
double gcn_step(Gcn *gcn, const int *batch, int count, const GcnTraining *training);

// The loss and gradient, laid out as the weights, that the next gcn_step would find.
double gcn_gradient(Gcn *gcn, const int *batch, int count, const GcnTraining *training,
                    float *gradient);

// Writes class_count probabilities for each job (node level) or run, in the order of the batch.
void gcn_predict(Gcn *gcn, const int *batch, int count, float *probabilities);
// The same in a precision other than float32, to follow training at little cost.
void gcn_predict_in(Gcn *gcn, GcnPrecision precision, const int *batch, int count,
                    float *probabilities);

// One run with altered inputs, and how its prediction responds to them.
typedef struct {
    int graph;
    const float *features;     // job_count x feature_count
    const float *edge_weights; // scale what each edge carries, after normalisation; NULL for 1
    const int *labels;         // the predictions in question, as in GcnRun; at least one is set
    // Results. Each may be NULL.
    float *probabilities;    // as from gcn_predict
    float *feature_gradient; // job_count x feature_count
    float *edge_gradient;    // edge_count
} GcnProbe;

// Returns the mean cross-entropy of the labels, without dropout; the gradients are of that.
double gcn_probe(Gcn *gcn, const GcnProbe *probe);
