#include "model/telemetry/input/buckets.h"

#include "common/base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// A sample this far behind the others is no straggler.
enum { CLOCK_JUMP_ROWS = 1440 };

void buckets_free(Buckets *buckets) {
    free(buckets->cells);
    free(buckets->sensors);
    *buckets = (Buckets){0};
}

static BucketCell *cell_at(const Buckets *buckets, int64_t step, int column) {
    return &buckets->cells[(step - buckets->front) * buckets->width + column];
}

static int64_t newest_step(const Buckets *buckets) {
    return buckets->front + buckets->count - 1;
}

static void reshape(Buckets *buckets, int count, int width) {
    BucketCell *cells = memory_new((size_t)count * width, sizeof *cells);
    for (int row = 0; row < buckets->count; row++) {
        memcpy(cells + (size_t)row * width, cell_at(buckets, buckets->front + row, 0),
               buckets->width * sizeof *cells);
    }
    free(buckets->cells);
    buckets->cells = cells;
    buckets->sensors = memory_resize(buckets->sensors, width, sizeof *buckets->sensors);
    for (int column = buckets->width; column < width; column++) {
        buckets->sensors[column] = (BucketSensor){.value = NAN};
    }
    buckets->count = count;
    buckets->width = width;
}

typedef enum { GAP_NONE, GAP_SHORT, GAP_LONG, GAP_UNDECIDED } Gap;

// Of one sensor, at the front row.
static Gap gap_of(const Buckets *buckets, const BucketRules *rules, int column) {
    if (cell_at(buckets, buckets->front, column)->count > 0) {
        return GAP_NONE;
    }
    const BucketSensor *sensor = &buckets->sensors[column];
    int64_t deadline = (int64_t)sensor->step + rules->hold + 1;
    if (isnan(sensor->value) || buckets->front >= deadline) {
        return GAP_LONG;
    }
    for (int64_t step = buckets->front + 1; step <= deadline && step <= newest_step(buckets);
         step++) {
        if (cell_at(buckets, step, column)->count > 0) {
            return GAP_SHORT;
        }
    }
    return newest_step(buckets) - rules->lateness > deadline ? GAP_LONG : GAP_UNDECIDED;
}

static bool front_is_decided(const Buckets *buckets, const BucketRules *rules) {
    if (buckets->front + rules->lateness >= newest_step(buckets)) {
        return false;
    }
    for (int column = 0; column < buckets->width; column++) {
        if (gap_of(buckets, rules, column) == GAP_UNDECIDED) {
            return false;
        }
    }
    return true;
}

static void finish_front(Buckets *buckets, const BucketRules *rules, Series *rows) {
    float *values = memory_new(buckets->width, sizeof *values);
    bool any_value = false;
    for (int column = 0; column < buckets->width; column++) {
        BucketSensor *sensor = &buckets->sensors[column];
        const BucketCell *cell = cell_at(buckets, buckets->front, column);
        Gap gap = gap_of(buckets, rules, column);
        // Only a flush meets an undecided gap, and no late sample can shorten it any more.
        bool has_outlasted_hold = (double)newest_step(buckets) > sensor->step + rules->hold;
        if (gap == GAP_NONE) {
            *sensor = (BucketSensor){(double)buckets->front, cell->sum / cell->count};
        } else if (gap == GAP_LONG || (gap == GAP_UNDECIDED && has_outlasted_hold)) {
            sensor->value = NAN;
        }
        values[column] = (float)sensor->value;
        any_value = any_value || !isnan(sensor->value);
    }
    if (any_value) {
        series_append(rows, buckets->front, buckets->continues ? 0 : ROW_FIRST, values,
                      buckets->width);
        buckets->any_finished = true;
        buckets->finished = buckets->front;
    }
    free(values);
    buckets->continues = any_value;
    buckets->count--;
    memmove(buckets->cells, buckets->cells + buckets->width,
            (size_t)buckets->count * buckets->width * sizeof *buckets->cells);
    buckets->front++;
}

void buckets_flush(Buckets *buckets, const BucketRules *rules, Series *rows) {
    while (buckets->count > 0) {
        finish_front(buckets, rules, rows);
    }
    for (int column = 0; column < buckets->width; column++) {
        buckets->sensors[column].value = NAN;
    }
    buckets->continues = false;
}

// A clock that was far ahead for a while must not make every true sample late from then on.
static void follow_clock_back(Buckets *buckets, const BucketRules *rules, int64_t step,
                              Series *rows) {
    if (step > buckets->gap_from && step < buckets->gap_to - CLOCK_JUMP_ROWS) {
        buckets->count = 0;
        buckets_flush(buckets, rules, rows);
        buckets->finished = buckets->gap_to = buckets->gap_from;
    }
}

// Moves the unfinished rows so that they can take `step`. False if they are past it.
static bool reach(Buckets *buckets, const BucketRules *rules, int64_t step, bool first,
                  Series *rows) {
    follow_clock_back(buckets, rules, step, rows);
    if (buckets->any_finished && step <= buckets->finished) {
        return false;
    }
    if (buckets->count > 0 && step < buckets->front) {
        if (buckets->front - step <= rules->hold) {
            return false;
        }
        // Nothing has followed a jump of the clock, which would make every true sample late.
        buckets->count = 0;
    }
    if (step > newest_step(buckets) + (first ? 0 : rules->hold + 1)) {
        buckets_flush(buckets, rules, rows);
        if (buckets->any_finished && step - buckets->finished > CLOCK_JUMP_ROWS) {
            buckets->gap_from = buckets->finished;
            buckets->gap_to = step;
        }
    }
    if (buckets->count == 0) {
        buckets->front = step - rules->lateness;
    }
    return true;
}

bool buckets_add(Buckets *buckets, const BucketRules *rules, const SensorSample *sample,
                 Series *rows) {
    int64_t step = (int64_t)floor(sample->time / rules->bucket);
    if (!reach(buckets, rules, step, sample->first, rows)) {
        return false;
    }
    bool advances = step > newest_step(buckets);
    if (advances || sample->column >= buckets->width) {
        reshape(buckets, advances ? (int)(step - buckets->front + 1) : buckets->count,
                sample->column >= buckets->width ? sample->column + 1 : buckets->width);
    }
    BucketCell *cell = cell_at(buckets, step, sample->column);
    bool same_time = cell->count > 0 && cell->last_time == sample->time;
    if (!same_time || cell->last_value != sample->value) {
        buckets->clashes += same_time;
        *cell =
            (BucketCell){cell->sum + sample->value, cell->count + 1, sample->time, sample->value};
    }
    while (advances && front_is_decided(buckets, rules)) {
        finish_front(buckets, rules, rows);
    }
    return true;
}
