// One node's telemetry as rows, each a bucket of time.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The first column holds the label. The features follow.
enum { LABEL_COLUMN = 0 };

static inline bool label_is_anomalous(float label) {
    return label > 0;
}

// The values are stored in saved state.
enum {
    ROW_FIRST = 1,   // does not continue the row before it
    ROW_SUSPECT = 2, // alerted, so training avoids it
};

// Start from a zeroed one.
typedef struct {
    int width, count;
    int64_t *steps; // the bucket's number since the epoch, or the row's in a table without times
    uint8_t *flags;
    float *values; // [count][width]; NaN where a sensor was silent
    size_t capacity;
} Series;

void series_free(Series *series);

// A longer row widens the series, and a shorter one is filled with NaN.
void series_append(Series *series, int64_t step, uint8_t flags, const float *values, int width);
void series_append_rows(Series *series, const Series *source, int from, int to);
void series_drop_oldest(Series *series, int count);

static inline float *series_row(const Series *series, int row) {
    return series->values + (size_t)row * series->width;
}

// Consecutive rows, from `from` up to `to`.
typedef struct {
    int from, to;
} RowRange;

// The `width` rows with `row` in their middle, less those outside of 0 up to `count`.
static inline RowRange rows_around(int row, int width, int count) {
    int from = row - width / 2;
    return (RowRange){from < 0 ? 0 : from, from + width > count ? count : from + width};
}

typedef struct {
    const int *columns; // must all have a value
    int column_count;
    int min_length;
    bool skip_suspect;
    bool any_column; // one value is enough
} RunFilter;

// Moves `run` to the next unbroken run that passes the filter, from run->to up to `end`.
bool series_next_run(const Series *series, const RunFilter *filter, int end, RowRange *run);
