#include "model/telemetry/learning/baseline.h"

#include "common/statistics/quantile.h"

#include <string.h>

int baseline_block_rows(int settling_rows) {
    int rows = 2 * settling_rows / BASELINE_BLOCKS;
    return rows > 0 ? rows : 1;
}

int baseline_rows_left(const Baseline *baseline, int block_rows) {
    return baseline->rows >= 0 && baseline->rows < (float)block_rows
               ? block_rows - (int)baseline->rows
               : 1;
}

// The slope is a median too, so that a step has none.
static float find_lag(const float *blocks) {
    float slopes[BASELINE_BLOCKS - 2];
    for (int i = 0; i < BASELINE_BLOCKS - 2; i++) {
        slopes[i] = (blocks[i + 2] - blocks[i]) / 2;
    }
    return quantile_select(slopes, BASELINE_BLOCKS - 2, 0.5) * (BASELINE_BLOCKS + 1) / 2;
}

void baseline_add(Baseline *baseline, const float row[BASELINE_KINDS], int block_rows) {
    for (int kind = 0; kind < BASELINE_KINDS; kind++) {
        baseline->sums[kind] += row[kind];
    }
    if (++baseline->rows < (float)block_rows) {
        return;
    }
    for (int kind = 0; kind < BASELINE_KINDS; kind++) {
        float *blocks = baseline->blocks[kind];
        memmove(blocks, blocks + 1, (BASELINE_BLOCKS - 1) * sizeof *blocks);
        blocks[BASELINE_BLOCKS - 1] = baseline->sums[kind] / baseline->rows;
        baseline->sums[kind] = 0;
        float sorted[BASELINE_BLOCKS];
        memcpy(sorted, blocks, sizeof sorted);
        baseline->medians[kind] = quantile_select(sorted, BASELINE_BLOCKS, 0.5);
        baseline->lags[kind] = find_lag(blocks);
    }
    baseline->rows = 0;
}
