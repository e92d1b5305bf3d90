#include "model/gpu/attach.h"

#include "common/base/rng.h"
#include "model/gpu/passes.h"

#include <stdlib.h>

// A larger batch goes in pieces of about this many values a matrix, which bounds the memory.
enum { PIECE_VALUES = 1 << 25 };

typedef struct {
    float *weights, *gradient, *mean, *square; // laid out as the Gcn's
    float *class_weights;
    GpuInputs inputs;
    GpuActivations activations;
} GpuState;

static size_t block_bytes(const Gcn *gcn) {
    return gcn->weights.padded_count * sizeof(float);
}

static void bind_runs(Gcn *gcn) {
    GpuState *state = gcn->device_state;
    gpu_inputs_release(&state->inputs);
    state->inputs = gpu_inputs_upload(gcn);
}

// Takes as many of the runs as make one piece; the activations' batch says how many.
static GpuPass load_piece(Gcn *gcn, const int *batch, int count, const GcnTraining *training,
                          Rng *rng) {
    GpuState *state = gcn->device_state;
    int max_rows = PIECE_VALUES / kernel_padded(gcn->shape.hidden_size);
    GpuRun *runs = memory_new(count, sizeof(GpuRun));
    int taken = 0;
    int rows = 0;
    for (; taken < count && rows < max_rows; taken++) {
        runs[taken] = state->inputs.host_runs[batch[taken]];
        runs[taken].first_row = rows;
        runs[taken].with_vectors = rng_uniform(rng) >= training->vector_dropout;
        rows += runs[taken].job_count;
    }
    GpuActivations *activations = &state->activations;
    gpu_activations_reserve(activations, &gcn->shape, rows, taken);
    activations->batch.run_count = taken;
    activations->batch.row_count = rows;
    gpu_upload(activations->batch.runs, runs, taken * sizeof(GpuRun));
    free(runs);
    return (GpuPass){.shape = &gcn->shape,
                     .layout = &gcn->weights,
                     .inputs = &state->inputs,
                     .activations = activations,
                     .training = training,
                     .seed = rng_next(rng),
                     .weights = state->weights,
                     .gradient = state->gradient};
}

static void upload_class_weights(const Gcn *gcn, const float *class_weights, float scale) {
    const GpuState *state = gcn->device_state;
    float *scaled = memory_new(gcn->shape.class_count, sizeof(float));
    for (int i = 0; i < gcn->shape.class_count; i++) {
        scaled[i] = class_weights ? scale * class_weights[i] : scale;
    }
    gpu_upload(state->class_weights, scaled, gcn->shape.class_count * sizeof(float));
    free(scaled);
}

static double find_gradient(Gcn *gcn, const int *batch, int count, const GcnTraining *training,
                            float loss_scale) {
    GpuState *state = gcn->device_state;
    const GpuActivations *activations = &state->activations;
    upload_class_weights(gcn, training->class_weights, loss_scale);
    gpu_zero(state->gradient, block_bytes(gcn));
    Rng rng = rng_make(gcn->seed, gcn->steps + 1);
    double loss = 0;
    for (int done = 0; done < count; done += activations->batch.run_count) {
        GpuPass pass = load_piece(gcn, batch + done, count - done, training, &rng);
        GpuLogits logits = gpu_forward(&pass);
        gpu_cross_entropy(activations->batch, logits, state->inputs.labels, state->class_weights,
                          activations->losses);
        gpu_backward(&pass);
        loss += gpu_sum_magnitudes(activations->losses, logits.samples);
    }
    return loss;
}

static void update(Gcn *gcn, const AdamSettings *settings) {
    GpuState *state = gcn->device_state;
    int count = gcn->weights.padded_count;
    double length = settings->max_norm > 0 ? gpu_length(state->gradient, count) : 0;
    gpu_adam(state->weights, state->gradient, state->mean, state->square, count,
             adam_advance(gcn->adam, settings, length));
}

static void predict(Gcn *gcn, const int *batch, int count, float *probabilities) {
    const GpuState *state = gcn->device_state;
    const GcnTraining no_dropout = {0};
    Rng unused = {0};
    for (int done = 0; done < count; done += state->activations.batch.run_count) {
        GpuPass pass = load_piece(gcn, batch + done, count - done, &no_dropout, &unused);
        GpuLogits logits = gpu_forward(&pass);
        size_t values = (size_t)logits.samples * logits.classes;
        gpu_softmax(logits);
        gpu_download(probabilities, logits.values, values * sizeof(float));
        probabilities += values;
    }
}

static void fetch(const Gcn *gcn) {
    const GpuState *state = gcn->device_state;
    gpu_download(gcn->weights.values, state->weights, block_bytes(gcn));
    gpu_download(gcn->weights.gradient, state->gradient, block_bytes(gcn));
}

static void send_weights(Gcn *gcn) {
    const GpuState *state = gcn->device_state;
    gpu_upload(state->weights, gcn->weights.values, block_bytes(gcn));
}

static void release(Gcn *gcn) {
    GpuState *state = gcn->device_state;
    gpu_inputs_release(&state->inputs);
    gpu_free(state->activations.memory);
    gpu_free(state->weights);
    gpu_free(state->gradient);
    gpu_free(state->mean);
    gpu_free(state->square);
    gpu_free(state->class_weights);
    free(state);
}

bool gpu_check_build(Error *error) {
    (void)error;
    return true;
}

bool gpu_prepare(Error *error) {
    return gpu_open(error);
}

void gpu_attach(Gcn *gcn) {
    static const GcnDevice device = {bind_runs, find_gradient, update, predict,
                                     fetch,     send_weights,  release};
    GpuState *state = memory_new(1, sizeof *state);
    state->weights = gpu_new(gcn->weights.values, block_bytes(gcn));
    state->gradient = gpu_new(NULL, block_bytes(gcn));
    state->mean = gpu_new(NULL, block_bytes(gcn));
    state->square = gpu_new(NULL, block_bytes(gcn));
    state->class_weights = gpu_new(NULL, gcn->shape.class_count * sizeof(float));
    gcn->device = &device;
    gcn->device_state = state;
    if (gcn->run_count > 0) {
        bind_runs(gcn);
    }
}
