// Kernels that treat each value by itself.
#include "model/kernels/vector/set.h"

void IN_SET(add)(float *sums, const float *values, int count) {
    for (int i = 0; i < kernel_padded(count); i += LANES) {
        vector_store(sums + i, vector_load(sums + i) + vector_load(values + i));
    }
}

// Hashing a counter needs no state, so every instruction set draws the same masks. Only the high
// bits of the result are well mixed, and only they decide a comparison.
INLINE BitVector hash_counter(BitVector bits, uint32_t key) {
    bits ^= bits >> 16;
    bits = (bits ^ key) * 0x7feb352dU;
    bits ^= bits >> 15;
    return bits * 0x846ca68bU;
}

void IN_SET(dropout)(Matrix values, int rows, int columns, float rate, uint64_t seed) {
    const uint32_t golden_ratio = 0x9e3779b9U;
    BitVector counter;
    for (int lane = 0; lane < LANES; lane++) {
        counter[lane] = (uint32_t)seed + lane * golden_ratio;
    }
    // Signed, because AVX2 has no unsigned comparison.
    int32_t threshold = (int32_t)((rate - 0.5) * 0x1p32);
    float scale = 1 / (1 - rate);
    for (int row = 0; row < rows; row++) {
        for (int column = 0; column < kernel_padded(columns); column += LANES) {
            IntVector kept = (IntVector)hash_counter(counter, seed >> 32) >= threshold;
            matrix_store(values, row, column,
                         vector_where(kept, scale * matrix_load(values, row, column)));
            counter += LANES * golden_ratio;
        }
    }
}

void IN_SET(adam)(float *weights, const float *gradient, float *mean, float *square, int count,
                  const AdamUpdate *update) {
    AdamUpdate step = *update;
    for (int i = 0; i < kernel_padded(count); i += LANES) {
        Vector weight = vector_load(weights + i);
        Vector derivative = step.gradient_scale * vector_load(gradient + i) + step.l2 * weight;
        Vector first = step.beta1 * vector_load(mean + i) + (1 - step.beta1) * derivative;
        Vector second =
            step.beta2 * vector_load(square + i) + (1 - step.beta2) * derivative * derivative;
        Vector change = step.step_size * first / (vector_sqrt(second) + step.epsilon);
        vector_store(mean + i, first);
        vector_store(square + i, second);
        vector_store(weights + i, step.shrink * weight - change);
    }
}
