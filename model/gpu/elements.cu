// Kernels in which each value stands alone: activations and their gradients, the loss, and Adam.
#include "model/gpu/launch.cuh"

// SplitMix64's mixer, whose result gives 16 bits to each lane of a quad.
static __device__ uint64_t random_bits(uint64_t seed, uint64_t position) {
    uint64_t bits = seed + position * 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

static __global__ void activate(GpuBatch batch, Matrix values, int rows, int quads,
                                GpuActivation with) {
    int row = thread_number() / quads;
    int quad = thread_number() % quads;
    if (row >= rows) {
        return;
    }
    Quad sum = quad_at(values, row, quad);
    sum.add(reinterpret_cast<const Quad *>(with.bias)[quad]);
    if (with.addend.values) {
        sum.add(quad_at(with.addend, row, quad));
    }
    if (with.contexts.values) {
        sum.add(quad_at(with.contexts, batch.row_runs[row], quad));
    }
    if (with.vectors.values) {
        const GpuRun &run = batch.runs[batch.row_runs[row]];
        int vector = with.job_vectors[run.first_job + row - run.first_row];
        if (run.with_vectors && vector >= 0) {
            sum.add(quad_at(with.vectors, vector, quad));
        }
    }
    uint64_t bits = with.dropout > 0 ? random_bits(with.seed, thread_number()) : 0;
    for (int i = 0; i < 4; i++, bits >>= 16) {
        // Written so that NaN stays visible.
        bool dropped = sum.lanes[i] <= 0 || float(bits & 0xffff) < with.dropout * 0x10000;
        sum.lanes[i] = dropped ? 0 : sum.lanes[i] / (1 - with.dropout);
    }
    quad_at(values, row, quad) = sum;
}

void gpu_activate(GpuBatch batch, Matrix values, int rows, int columns, GpuActivation activation) {
    int quads = quad_count(columns);
    launch(activate, size_t(rows) * quads, batch, values, rows, quads, activation);
}

static __device__ Quad unpool(GpuBatch batch, GpuPooled pooled, int row, int quad) {
    Quad sum = {};
    if (pooled.means.values) {
        int place = batch.row_runs[row];
        sum.add(quad_at(pooled.means, place, quad), 1.0f / batch.runs[place].job_count);
    }
    if (pooled.maxima.values) {
        size_t cell = size_t(batch.row_runs[row]) * pooled.maxima.stride + 4 * quad;
        for (int i = 0; i < 4; i++) {
            sum.lanes[i] += pooled.max_rows[cell + i] == row ? pooled.maxima.values[cell + i] : 0;
        }
    }
    return sum;
}

static __global__ void gate(GpuBatch batch, Matrix values, int rows, int quads, GpuDeltas deltas) {
    int row = thread_number() / quads;
    int quad = thread_number() % quads;
    if (row >= rows) {
        return;
    }
    Quad sum = unpool(batch, deltas.pooled, row, quad);
    for (Matrix addend : deltas.addends) {
        if (addend.values) {
            sum.add(quad_at(addend, row, quad));
        }
    }
    Quad active = quad_at(values, row, quad);
    for (int i = 0; i < 4; i++) {
        sum.lanes[i] = active.lanes[i] > 0 ? sum.lanes[i] / (1 - deltas.dropout) : 0;
    }
    quad_at(values, row, quad) = sum;
}

void gpu_gate(GpuBatch batch, Matrix values, int rows, int columns, GpuDeltas deltas) {
    int quads = quad_count(columns);
    launch(gate, size_t(rows) * quads, batch, values, rows, quads, deltas);
}

// Adds the bias to one sample's logits, and returns the logarithm of the sum of their exponentials.
static __device__ float finish_logits(GpuLogits logits, float *row) {
    float max = -INFINITY;
    for (int i = 0; i < logits.classes; i++) {
        row[i] += logits.bias[i];
        max = fmaxf(max, row[i]);
    }
    float sum = 0;
    for (int i = 0; i < logits.classes; i++) {
        sum += expf(row[i] - max);
    }
    return max + logf(sum);
}

static __global__ void softmax(GpuLogits logits) {
    if (thread_number() < logits.samples) {
        float *row = logits.values + thread_number() * logits.classes;
        float total = finish_logits(logits, row);
        for (int i = 0; i < logits.classes; i++) {
            row[i] = expf(row[i] - total);
        }
    }
}

void gpu_softmax(GpuLogits logits) {
    launch(softmax, logits.samples, logits);
}

static __global__ void cross_entropy(GpuBatch batch, GpuLogits logits, const int *labels,
                                     const float *class_weights, float *losses) {
    int sample = thread_number();
    if (sample >= logits.samples) {
        return;
    }
    const GpuRun &run = batch.runs[logits.by_job ? batch.row_runs[sample] : sample];
    int label = labels[run.first_label + (logits.by_job ? sample - run.first_row : 0)];
    float weight = label < 0 ? 0 : class_weights[label];
    float *row = logits.values + size_t(sample) * logits.classes;
    float total = finish_logits(logits, row);
    losses[sample] = label < 0 ? 0 : weight * (total - row[label]);
    for (int i = 0; i < logits.classes; i++) {
        row[i] = weight * (expf(row[i] - total) - (i == label));
    }
}

void gpu_cross_entropy(GpuBatch batch, GpuLogits logits, const int *labels,
                       const float *class_weights, float *losses) {
    launch(cross_entropy, logits.samples, batch, logits, labels, class_weights, losses);
}

static __global__ void adam(float *weights, const float *gradient, float *mean, float *square,
                            int count, AdamUpdate step) {
    size_t i = thread_number();
    if (i < count) {
        float derivative = step.gradient_scale * gradient[i] + step.l2 * weights[i];
        mean[i] = step.beta1 * mean[i] + (1 - step.beta1) * derivative;
        square[i] = step.beta2 * square[i] + (1 - step.beta2) * derivative * derivative;
        weights[i] =
            step.shrink * weights[i] - step.step_size * mean[i] / (sqrtf(square[i]) + step.epsilon);
    }
}

void gpu_adam(float *weights, const float *gradient, float *mean, float *square, int count,
              AdamUpdate update) {
    launch(adam, count, weights, gradient, mean, square, count, update);
}
