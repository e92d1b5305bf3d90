// Softmax and its loss. Samples lie along the lanes, so two classes waste none of them.
#include "model/kernels/vector/set.h"

INLINE Vector largest_logit(Matrix logits, int classes, int sample) {
    Vector max = matrix_load(logits, 0, sample);
    for (int label = 1; label < classes; label++) {
        max = vector_max(matrix_load(logits, label, sample), max);
    }
    return max;
}

// Replaces each logit with exp(logit - max), and returns the sum of those.
INLINE Vector exponentiate(Matrix logits, int classes, int sample, Vector max) {
    Vector sum = {0};
    for (int label = 0; label < classes; label++) {
        Vector power = vector_exp(matrix_load(logits, label, sample) - max);
        matrix_store(logits, label, sample, power);
        sum += power;
    }
    return sum;
}

void IN_SET(softmax)(Matrix logits, int classes, int count) {
    for (int sample = 0; sample < kernel_padded(count); sample += LANES) {
        Vector sum = exponentiate(logits, classes, sample, largest_logit(logits, classes, sample));
        for (int label = 0; label < classes; label++) {
            matrix_store(logits, label, sample, matrix_load(logits, label, sample) / sum);
        }
    }
}

INLINE float cross_entropy(Matrix logits, int classes, int count, const int *labels,
                           const float *class_weights, float *totals) {
    Vector loss = {0};
    for (int sample = 0; sample < kernel_padded(count); sample += LANES) {
        IntVector truth = vector_load_ints(labels + sample);
        Vector weight = {0};
        Vector max = largest_logit(logits, classes, sample);
        Vector margin = max;
        for (int label = 0; label < classes; label++) {
            weight += vector_where(truth == label, vector_fill(class_weights[label]));
            margin -= vector_where(truth == label, matrix_load(logits, label, sample));
        }
        Vector sum = exponentiate(logits, classes, sample, max);
        Vector scale = weight / sum;
        // scale * sum is the weight, or NaN if any logit is, which vector_log would hide.
        loss += vector_where(weight != 0, scale * sum * (margin + vector_log(sum)));
        for (int label = 0; label < classes; label++) {
            Vector delta = scale * matrix_load(logits, label, sample);
            delta -= vector_where(truth == label, weight);
            matrix_store(logits, label, sample, vector_where(weight != 0, delta));
        }
    }
    for (int label = 0; label < classes; label++) {
        Vector total = {0};
        for (int sample = 0; sample < kernel_padded(count); sample += LANES) {
            total += matrix_load(logits, label, sample);
        }
        totals[label] += vector_sum(total);
    }
    return vector_sum(loss);
}

// With a constant count, the loops over the classes unroll.
float IN_SET(cross_entropy)(Matrix logits, int classes, int count, const int *labels,
                            const float *class_weights, float *totals) {
    return classes == 2 ? cross_entropy(logits, 2, count, labels, class_weights, totals)
                        : cross_entropy(logits, classes, count, labels, class_weights, totals);
}
