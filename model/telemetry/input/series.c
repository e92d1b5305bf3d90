#include "model/telemetry/input/series.h"

#include "common/base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void series_free(Series *series) {
    free(series->steps);
    free(series->flags);
    free(series->values);
    *series = (Series){0};
}

static void copy_row(float *row, int width, const float *values, int count) {
    for (int column = 0; column < width; column++) {
        row[column] = column < count ? values[column] : NAN;
    }
}

static void reshape(Series *series, size_t capacity, int width) {
    float *values = memory_new(capacity * width, sizeof *values);
    for (int row = 0; row < series->count; row++) {
        copy_row(values + (size_t)row * width, width, series_row(series, row), series->width);
    }
    free(series->values);
    series->values = values;
    series->steps = memory_resize(series->steps, capacity, sizeof *series->steps);
    series->flags = memory_resize(series->flags, capacity, sizeof *series->flags);
    series->capacity = capacity;
    series->width = width;
}

void series_append(Series *series, int64_t step, uint8_t flags, const float *values, int width) {
    size_t count = series->count;
    if (count == series->capacity || width > series->width) {
        reshape(series, count + count / 2 + 64, width > series->width ? width : series->width);
    }
    series->steps[count] = step;
    series->flags[count] = flags;
    copy_row(series_row(series, series->count++), series->width, values, width);
}

void series_append_rows(Series *series, const Series *source, int from, int to) {
    for (int row = from; row < to; row++) {
        series_append(series, source->steps[row], source->flags[row], series_row(source, row),
                      source->width);
    }
}

void series_drop_oldest(Series *series, int count) {
    if (count <= 0) {
        return;
    }
    series->count -= count;
    size_t kept = series->count;
    memmove(series->steps, series->steps + count, kept * sizeof *series->steps);
    memmove(series->flags, series->flags + count, kept * sizeof *series->flags);
    memmove(series->values, series_row(series, count), kept * series->width * sizeof(float));
}

static bool passes(const Series *series, const RunFilter *filter, int row) {
    if (filter->skip_suspect && (series->flags[row] & ROW_SUSPECT)) {
        return false;
    }
    for (int i = 0; i < filter->column_count; i++) {
        int column = filter->columns[i];
        bool has_value = column < series->width && !isnan(series_row(series, row)[column]);
        if (has_value == filter->any_column) {
            return has_value;
        }
    }
    return !filter->any_column;
}

bool series_next_run(const Series *series, const RunFilter *filter, int end, RowRange *run) {
    for (int row = run->to; row < end;) {
        run->from = row++;
        if (!passes(series, filter, run->from)) {
            continue;
        }
        while (row < end && !(series->flags[row] & ROW_FIRST) && passes(series, filter, row)) {
            row++;
        }
        run->to = row;
        if (run->to - run->from >= filter->min_length) {
            return true;
        }
    }
    return false;
}
