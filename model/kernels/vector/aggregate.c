// The sparse product. Loading an entry costs as much as using it twice, so each one is applied to
// several strips at once. A strip is one vector's columns of one block.
#include "model/kernels/vector/set.h"

enum { MAX_STRIPS = 8 };

typedef struct {
    const float *source[MAX_STRIPS];
    float *result[MAX_STRIPS];
    ptrdiff_t source_stride, result_stride;
} Strips;

INLINE void aggregate_strips(const Strips *restrict strips, int first, int count, Sparse sparse) {
    ptrdiff_t entry = sparse.starts[0];
    for (int row = 0; row < sparse.rows; row++) {
        Vector sums[MAX_STRIPS];
        UNROLL for (int i = 0; i < count; i++) {
            sums[i] = vector_fill(0);
        }
        for (int end = sparse.starts[row + 1]; entry < end; entry++) {
            ptrdiff_t offset = sparse.sources[entry] * strips->source_stride;
            UNROLL for (int i = 0; i < count; i++) {
                sums[i] += sparse.weights[entry] * vector_load(strips->source[first + i] + offset);
            }
        }
        UNROLL for (int i = 0; i < count; i++) {
            vector_store(strips->result[first + i] + row * strips->result_stride, sums[i]);
        }
    }
}

static void aggregate_some(const Strips *strips, int count, const Sparse *sparse) {
    if (count & 8) {
        aggregate_strips(strips, 0, 8, *sparse);
    }
    if (count & 4) {
        aggregate_strips(strips, 0, 4, *sparse);
    }
    if (count & 2) {
        aggregate_strips(strips, count & 4, 2, *sparse);
    }
    if (count & 1) {
        aggregate_strips(strips, count - 1, 1, *sparse);
    }
}

void IN_SET(aggregate)(Matrix result, const Sparse *sparse, int blocks, Operand source,
                       int columns) {
    Strips strips = {.source_stride = source.stride, .result_stride = result.stride};
    int count = 0;
    for (int block = 0; block < blocks; block++) {
        ptrdiff_t row = (ptrdiff_t)block * sparse->rows;
        for (int column = 0; column < columns; column += LANES) {
            strips.source[count] = source.values + row * source.stride + column;
            strips.result[count] = result.values + row * result.stride + column;
            if (++count == MAX_STRIPS) {
                aggregate_some(&strips, count, sparse);
                count = 0;
            }
        }
    }
    aggregate_some(&strips, count, sparse);
}
