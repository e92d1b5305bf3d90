// Where one feature has lately been, as the median of the means of its last few blocks of rows. It
// follows slow drift closely, ignores brief faults, and moves to a lasting shift once that has held
// for half of the blocks.
#pragma once

enum { BASELINE_BLOCKS = 9 };

// What is followed. Each is 0 where the feature is as it was in training.
typedef enum { BASELINE_VALUE, BASELINE_ERROR, BASELINE_LEVEL, BASELINE_KINDS } BaselineKind;

// Only floats, so that an array of them is saved as a matrix. Start from a zeroed one.
typedef struct {
    float medians[BASELINE_KINDS];
    float lags[BASELINE_KINDS]; // how far steady drift has gone beyond each median
    float blocks[BASELINE_KINDS][BASELINE_BLOCKS]; // the oldest first
    float sums[BASELINE_KINDS], rows;              // of the unfinished block
} Baseline;

// The rows of a block, so that a shift is followed after about `settling_rows`.
int baseline_block_rows(int settling_rows);

// The rows that it can take before it next moves.
int baseline_rows_left(const Baseline *baseline, int block_rows);

void baseline_add(Baseline *baseline, const float row[BASELINE_KINDS], int block_rows);
