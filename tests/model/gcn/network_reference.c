#include "tests/model/gcn/network_reference.h"

#include "common/base/rng.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void draw_graph(NetworkProblem *problem, int index, int jobs, Rng *rng) {
    GcnEdge *edges = problem->edges[index] = memory_new(2 * jobs, sizeof *edges);
    int count = 0;
    for (int child = 1; child < jobs; child++) {
        for (int parents = rng_below(rng, 3); parents > 0; parents--) {
            edges[count++] = (GcnEdge){rng_below(rng, child), child};
        }
    }
    if (index < PROBLEM_GRAPHS - 1) {
        problem->vectors[index] = memory_new(jobs, sizeof(int));
        for (int job = 0; job < jobs; job++) {
            problem->vectors[index][job] = rng_below(rng, problem->shape.vector_count + 1) - 1;
        }
    }
    problem->graphs[index] = (GcnGraph){jobs, count, edges, problem->vectors[index]};
}

static void draw_run(NetworkProblem *problem, int run, Rng *rng) {
    int graph = run % PROBLEM_GRAPHS;
    int jobs = problem->graphs[graph].job_count;
    float *features = memory_new(jobs * problem->shape.feature_count, sizeof *features);
    int *labels = memory_new(jobs, sizeof *labels);
    for (int i = 0; i < jobs * problem->shape.feature_count; i++) {
        features[i] = (float)rng_normal(rng);
    }
    for (int job = 0; job < jobs; job++) {
        bool unlabelled = (run + job) % 4 == 3;
        labels[job] = unlabelled ? GCN_NO_LABEL : rng_below(rng, problem->shape.class_count);
    }
    problem->features[run] = features;
    problem->labels[run] = labels;
    problem->runs[run] = (GcnRun){graph, features, labels};
    problem->batch[run] = run;
}

NetworkProblem problem_make(GcnShape shape, const int job_counts[PROBLEM_GRAPHS], int run_count,
                            int threads) {
    Rng rng = rng_make(1, 0);
    NetworkProblem problem = {.shape = shape,
                              .gcn = gcn_create(&shape, 1, threads),
                              .run_count = run_count,
                              .runs = memory_new(run_count, sizeof(GcnRun)),
                              .features = memory_new(run_count, sizeof(float *)),
                              .labels = memory_new(run_count, sizeof(int *)),
                              .batch = memory_new(run_count, sizeof(int))};
    for (int i = 0; i < PROBLEM_GRAPHS; i++) {
        draw_graph(&problem, i, job_counts[i], &rng);
    }
    for (int run = 0; run < run_count; run++) {
        draw_run(&problem, run, &rng);
    }
    gcn_bind(problem.gcn, problem.graphs, PROBLEM_GRAPHS, problem.runs, run_count);

    // Biases and job vectors start at zero, where leaving them out would go unnoticed.
    problem.weights = memory_new(gcn_weight_count(problem.gcn), sizeof(float));
    gcn_get_weights(problem.gcn, problem.weights);
    for (int i = 0; i < gcn_weight_count(problem.gcn); i++) {
        problem.weights[i] += (float)(0.3 * rng_normal(&rng) / sqrt(shape.hidden_size));
    }
    gcn_set_weights(problem.gcn, problem.weights);
    return problem;
}

void problem_release(NetworkProblem *problem) {
    gcn_destroy(problem->gcn);
    for (int i = 0; i < PROBLEM_GRAPHS; i++) {
        free(problem->edges[i]);
        free(problem->vectors[i]);
    }
    for (int run = 0; run < problem->run_count; run++) {
        free(problem->features[run]);
        free(problem->labels[run]);
    }
    free(problem->runs);
    free(problem->features);
    free(problem->labels);
    free(problem->batch);
    free(problem->weights);
}

int problem_sample_count(const NetworkProblem *problem, int run) {
    bool by_job = problem->shape.level == GCN_NODE_LEVEL;
    return by_job ? problem->graphs[problem->runs[run].graph].job_count : 1;
}

// NULL if the network has no such tensor.
static const float *tensor(const NetworkProblem *problem, const char *group, const char *name) {
    char full[64];
    snprintf(full, sizeof full, "%s.%s", group, name);
    int count;
    const GcnTensor *tensors = gcn_tensors(problem->gcn, &count);
    for (int i = 0; i < count; i++) {
        if (strcmp(tensors[i].name, full) == 0) {
            return problem->weights + tensors[i].offset;
        }
    }
    return NULL;
}

// result += scale * input x matrix
static void add_product(double *result, double scale, const double *input, const float *matrix,
                        int inputs, int outputs) {
    for (int i = 0; i < inputs; i++) {
        for (int j = 0; j < outputs; j++) {
            result[j] += scale * input[i] * matrix[i * outputs + j];
        }
    }
}

typedef struct {
    const GcnGraph *graph;
    const float *edge_weights;
    int inputs, width;
    double *input, *output;
} ReferenceLayer;

static void convolve(const ReferenceLayer *layer, const float *matrix, bool down, bool up) {
    const GcnGraph *graph = layer->graph;
    int inputs = layer->inputs;
    int width = layer->width;
    double *others = memory_new(graph->job_count, sizeof *others);
    for (int i = 0; i < graph->edge_count; i++) {
        others[graph->edges[i].child] += down;
        others[graph->edges[i].parent] += up;
    }
    for (int job = 0; job < graph->job_count; job++) {
        add_product(layer->output + job * width, 1 / (others[job] + 1), layer->input + job * inputs,
                    matrix, inputs, width);
    }
    for (int i = 0; i < graph->edge_count; i++) {
        int parent = graph->edges[i].parent;
        int child = graph->edges[i].child;
        double scale = (layer->edge_weights ? layer->edge_weights[i] : 1) /
                       sqrt((others[parent] + 1) * (others[child] + 1));
        add_product(layer->output + child * width, down * scale, layer->input + parent * inputs,
                    matrix, inputs, width);
        add_product(layer->output + parent * width, up * scale, layer->input + child * inputs,
                    matrix, inputs, width);
    }
    free(others);
}

static void apply_layer(const NetworkProblem *problem, const ReferenceLayer *layer, int index) {
    const GcnShape *shape = &problem->shape;
    char name[24];
    snprintf(name, sizeof name, "layer%d", index + 1);
    if (shape->edges == GCN_EDGES_SEPARATE) {
        convolve(layer, tensor(problem, name, "parents"), true, false);
        convolve(layer, tensor(problem, name, "children"), false, true);
    } else {
        convolve(layer, tensor(problem, name, "weight"), shape->edges != GCN_EDGES_UP,
                 shape->edges != GCN_EDGES_DOWN);
    }
    bool identity = shape->skip == GCN_SKIP_IDENTITY && index > 0;
    const float *skip = tensor(problem, name, "skip");
    const float *bias = tensor(problem, name, "bias");
    const float *table = tensor(problem, "jobs", "vectors");
    const int *vectors = index == 0 ? layer->graph->vectors : NULL;
    for (int job = 0; job < layer->graph->job_count; job++) {
        const double *input = layer->input + job * layer->inputs;
        double *output = layer->output + job * layer->width;
        if (shape->skip != GCN_SKIP_NONE && !identity) {
            add_product(output, 1, input, skip, layer->inputs, layer->width);
        }
        int vector = vectors ? vectors[job] : GCN_NO_VECTOR;
        for (int j = 0; j < layer->width; j++) {
            output[j] += vector == GCN_NO_VECTOR ? 0 : table[vector * layer->width + j];
            output[j] = fmax(0, output[j] + bias[j] + (identity ? input[j] : 0));
        }
    }
}

// What the pooled run adds to the head's hidden layer. The caller frees it.
static double *pool(const NetworkProblem *problem, const double *jobs, int count) {
    int width = problem->shape.hidden_size;
    GcnPooling pooling = problem->shape.pooling;
    double *context = memory_new(width, sizeof *context);
    for (int j = 0; j < width; j++) {
        double mean = 0;
        double max = 0;
        for (int job = 0; job < count; job++) {
            mean += jobs[job * width + j] / count;
            max = fmax(max, jobs[job * width + j]);
        }
        if (pooling == GCN_POOL_MEAN || pooling == GCN_POOL_BOTH) {
            add_product(context, 1, &mean, tensor(problem, "head", "mean") + j * width, 1, width);
        }
        if (pooling == GCN_POOL_MAX || pooling == GCN_POOL_BOTH) {
            add_product(context, 1, &max, tensor(problem, "head", "max") + j * width, 1, width);
        }
    }
    return context;
}

static void classify(const NetworkProblem *problem, const double *job, const double *context,
                     double *probabilities) {
    int width = problem->shape.hidden_size;
    double *hidden = memory_copy(context, width, sizeof *hidden);
    if (problem->shape.level == GCN_NODE_LEVEL) {
        add_product(hidden, 1, job, tensor(problem, "head", "job"), width, width);
    }
    const float *bias = tensor(problem, "head", "bias");
    const float *output = tensor(problem, "output", "weight");
    double sum = 0;
    for (int label = 0; label < problem->shape.class_count; label++) {
        double logit = tensor(problem, "output", "bias")[label];
        for (int j = 0; j < width; j++) {
            logit += fmax(0, hidden[j] + bias[j]) * output[label * width + j];
        }
        probabilities[label] = exp(logit);
        sum += probabilities[label];
    }
    for (int label = 0; label < problem->shape.class_count; label++) {
        probabilities[label] /= sum;
    }
    free(hidden);
}

void reference_predict(const NetworkProblem *problem, int run, const float *edge_weights,
                       double *probabilities) {
    const GcnShape *shape = &problem->shape;
    const GcnGraph *graph = &problem->graphs[problem->runs[run].graph];
    ReferenceLayer layer = {graph, edge_weights, shape->feature_count, shape->hidden_size,
                            NULL,  NULL};
    layer.input = memory_new(graph->job_count * layer.inputs, sizeof(double));
    for (int i = 0; i < graph->job_count * layer.inputs; i++) {
        layer.input[i] = problem->features[run][i];
    }
    for (int index = 0; index < shape->layer_count; index++) {
        layer.output = memory_new(graph->job_count * layer.width, sizeof(double));
        apply_layer(problem, &layer, index);
        free(layer.input);
        layer.input = layer.output;
        layer.inputs = layer.width;
    }
    double *context = pool(problem, layer.input, graph->job_count);
    for (int i = 0; i < problem_sample_count(problem, run); i++) {
        classify(problem, layer.input + i * layer.width, context,
                 probabilities + i * shape->class_count);
    }
    free(context);
    free(layer.input);
}

double reference_loss(const NetworkProblem *problem, int run_count, const float *class_weights,
                      const float *edge_weights) {
    int classes = problem->shape.class_count;
    double loss = 0;
    double total = 0;
    for (int run = 0; run < run_count; run++) {
        int samples = problem_sample_count(problem, run);
        double *probabilities = memory_new(samples * classes, sizeof *probabilities);
        reference_predict(problem, run, edge_weights, probabilities);
        for (int i = 0; i < samples; i++) {
            int label = problem->labels[run][i];
            if (label != GCN_NO_LABEL) {
                double weight = class_weights ? class_weights[label] : 1;
                loss -= weight * log(probabilities[i * classes + label]);
                total += weight;
            }
        }
        free(probabilities);
    }
    return loss / total;
}
