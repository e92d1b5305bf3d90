#include "model/gpu/passes.h"

#include "common/base/rng.h"

// result (+)= input x weights or, going backward, input x transposed weights.
static void apply(const GpuPass *pass, Matrix result, Matrix input, int rows,
                  const TensorLayout *part, bool backward, bool accumulate) {
    gpu_multiply((GpuProduct){.rows = rows,
                              .columns = backward ? part->rows : part->columns,
                              .depth = backward ? part->columns : part->rows,
                              .result = result,
                              .left = input,
                              .right = part_in(pass->weights, part),
                              .transpose_right = backward,
                              .accumulate = accumulate});
}

// The part's gradient += transposed input x deltas.
static void add_gradient(const GpuPass *pass, const TensorLayout *part, Matrix input, Matrix deltas,
                         int rows) {
    gpu_multiply((GpuProduct){.rows = part->rows,
                              .columns = part->columns,
                              .depth = rows,
                              .result = part_in(pass->gradient, part),
                              .left = input,
                              .right = deltas,
                              .transpose_left = true,
                              .accumulate = true});
}

static void add_bias_gradient(const GpuPass *pass, const TensorLayout *bias, Matrix deltas,
                              int rows) {
    add_gradient(pass, bias, (Matrix){pass->activations->ones, 1}, deltas, rows);
}

static int sample_count(const GpuPass *pass) {
    GpuBatch batch = pass->activations->batch;
    return pass->shape->level == GCN_NODE_LEVEL ? batch.row_count : batch.run_count;
}

static void layer_forward(const GpuPass *pass, int layer) {
    const GpuActivations *all = pass->activations;
    const LayerTensors *parts = &pass->layout->layers[layer];
    int rows = all->batch.row_count;
    Matrix input = layer == 0 ? all->features : all->outputs[layer - 1]; // rows x inputs
    Matrix output = all->outputs[layer];                                 // rows x hidden
    for (int i = 0; i < direction_count(pass->shape->edges); i++) {
        Matrix aggregated = layer == 0 ? all->aggregated_features[i] : all->aggregated[i];
        gpu_aggregate(all->batch, aggregated, pass->inputs->incoming[i], input,
                      parts->neighbours[i].rows);
        apply(pass, output, aggregated, rows, &parts->neighbours[i], false, i > 0);
    }
    GpuActivation activation = {.bias = part_in(pass->weights, &parts->bias).values,
                                .dropout = pass->training->layer_dropout,
                                .seed = rng_derive(pass->seed, layer)};
    if (parts->skip.rows > 0) {
        apply(pass, output, input, rows, &parts->skip, false, true);
    } else if (pass->shape->skip == GCN_SKIP_IDENTITY) {
        activation.addend = input;
    }
    if (layer == 0 && pass->shape->vector_count > 0) {
        activation.vectors = part_in(pass->weights, &pass->layout->vectors);
        activation.job_vectors = pass->inputs->job_vectors;
    }
    gpu_activate(all->batch, output, rows, pass->shape->hidden_size, activation);
}

static void first_layer_backward(const GpuPass *pass) {
    const GpuActivations *all = pass->activations;
    const LayerTensors *parts = &pass->layout->layers[0];
    int rows = all->batch.row_count;
    Matrix deltas = all->outputs[0];
    add_bias_gradient(pass, &parts->bias, deltas, rows);
    for (int i = 0; i < direction_count(pass->shape->edges); i++) {
        add_gradient(pass, &parts->neighbours[i], all->aggregated_features[i], deltas, rows);
    }
    if (parts->skip.rows > 0) {
        add_gradient(pass, &parts->skip, all->features, deltas, rows);
    }
    if (pass->shape->vector_count > 0) {
        gpu_add_vector_gradient(all->batch, part_in(pass->gradient, &pass->layout->vectors),
                                pass->shape->vector_count, pass->inputs->vector_users, deltas,
                                pass->shape->hidden_size);
    }
}

// (A h)' deltas = h' (A' deltas), so one pass back along the edges serves both gradients.
static void later_layer_backward(const GpuPass *pass, int layer) {
    const GpuActivations *all = pass->activations;
    const LayerTensors *parts = &pass->layout->layers[layer];
    int rows = all->batch.row_count;
    int width = pass->shape->hidden_size;
    Matrix input = all->outputs[layer - 1];
    Matrix deltas = all->outputs[layer];
    add_bias_gradient(pass, &parts->bias, deltas, rows);
    for (int i = 0; i < direction_count(pass->shape->edges); i++) {
        gpu_aggregate(all->batch, all->aggregated[i], pass->inputs->outgoing[i], deltas, width);
        add_gradient(pass, &parts->neighbours[i], input, all->aggregated[i], rows);
        apply(pass, all->partial, all->aggregated[i], rows, &parts->neighbours[i], true, i > 0);
    }
    GpuDeltas arriving = {.addends = {all->partial}, .dropout = pass->training->layer_dropout};
    if (parts->skip.rows > 0) {
        add_gradient(pass, &parts->skip, input, deltas, rows);
        apply(pass, all->partial, deltas, rows, &parts->skip, true, true);
    } else if (pass->shape->skip == GCN_SKIP_IDENTITY) {
        arriving.addends[1] = deltas;
    }
    gpu_gate(all->batch, input, rows, width, arriving);
}

static void pool_forward(const GpuPass *pass, Matrix source, Matrix result) {
    const GpuActivations *all = pass->activations;
    int runs = all->batch.run_count;
    bool has_mean = all->pooled.means.values != NULL;
    gpu_pool(all->batch, all->pooled, source, pass->shape->hidden_size);
    if (has_mean) {
        apply(pass, result, all->pooled.means, runs, &pass->layout->head_mean, false, false);
    }
    if (all->pooled.maxima.values) {
        apply(pass, result, all->pooled.maxima, runs, &pass->layout->head_max, false, has_mean);
    }
}

// Overwrites one kind of pooled rows, if the network has it, with their gradient.
static void pool_backward(const GpuPass *pass, Matrix pooled, const TensorLayout *part,
                          Matrix deltas) {
    if (pooled.values) {
        int runs = pass->activations->batch.run_count;
        add_gradient(pass, part, pooled, deltas, runs);
        apply(pass, pooled, deltas, runs, part, true, false);
    }
}

static void head_forward(const GpuPass *pass) {
    const GpuActivations *all = pass->activations;
    const GcnWeights *layout = pass->layout;
    int samples = sample_count(pass);
    Matrix jobs = all->outputs[pass->shape->layer_count - 1];
    GpuActivation activation = {.bias = part_in(pass->weights, &layout->head_bias).values,
                                .dropout = pass->training->dropout,
                                .seed = rng_derive(pass->seed, GCN_MAX_LAYERS)};
    if (pass->shape->level == GCN_GRAPH_LEVEL) {
        pool_forward(pass, jobs, all->hidden);
    } else {
        apply(pass, all->hidden, jobs, samples, &layout->head_job, false, false);
        if (pass->shape->pooling != GCN_POOL_NONE) {
            pool_forward(pass, jobs, all->contexts);
            activation.contexts = all->contexts;
        }
    }
    gpu_activate(all->batch, all->hidden, samples, pass->shape->hidden_size, activation);
    // The output's weights are stored a class to a row, so forward uses their transpose.
    apply(pass, all->logits, all->hidden, samples, &layout->output, true, false);
}

static void head_backward(const GpuPass *pass) {
    const GpuActivations *all = pass->activations;
    const GcnWeights *layout = pass->layout;
    int samples = sample_count(pass);
    int width = pass->shape->hidden_size;
    add_bias_gradient(pass, &layout->output_bias, all->logits, samples);
    add_gradient(pass, &layout->output, all->logits, all->hidden, samples);
    apply(pass, all->partial, all->logits, samples, &layout->output, false, false);
    gpu_gate(all->batch, all->hidden, samples, width,
             (GpuDeltas){.addends = {all->partial}, .dropout = pass->training->dropout});
    add_bias_gradient(pass, &layout->head_bias, all->hidden, samples);

    Matrix jobs = all->outputs[pass->shape->layer_count - 1];
    Matrix run_slopes = all->hidden;
    GpuDeltas arriving = {.pooled = all->pooled, .dropout = pass->training->layer_dropout};
    if (pass->shape->level == GCN_NODE_LEVEL) {
        add_gradient(pass, &layout->head_job, jobs, all->hidden, samples);
        apply(pass, all->partial, all->hidden, samples, &layout->head_job, true, false);
        arriving.addends[0] = all->partial;
        if (pass->shape->pooling != GCN_POOL_NONE) {
            gpu_pool(all->batch, (GpuPooled){.sums = all->contexts}, all->hidden, width);
            run_slopes = all->contexts;
        }
    }
    pool_backward(pass, all->pooled.means, &layout->head_mean, run_slopes);
    pool_backward(pass, all->pooled.maxima, &layout->head_max, run_slopes);
    gpu_gate(all->batch, jobs, all->batch.row_count, width, arriving);
}

GpuLogits gpu_forward(const GpuPass *pass) {
    const GpuActivations *all = pass->activations;
    gpu_gather(all->batch, all->features, pass->inputs->features, pass->shape->feature_count);
    for (int layer = 0; layer < pass->shape->layer_count; layer++) {
        layer_forward(pass, layer);
    }
    head_forward(pass);
    return (GpuLogits){.samples = sample_count(pass),
                       .classes = pass->shape->class_count,
                       .by_job = pass->shape->level == GCN_NODE_LEVEL,
                       .values = all->logits.values,
                       .bias = part_in(pass->weights, &pass->layout->output_bias).values};
}

void gpu_backward(const GpuPass *pass) {
    head_backward(pass);
    for (int layer = pass->shape->layer_count - 1; layer > 0; layer--) {
        later_layer_backward(pass, layer);
    }
    first_layer_backward(pass);
}
