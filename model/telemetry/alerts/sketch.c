#include "model/telemetry/alerts/sketch.h"

#include <math.h>
#include <stdlib.h>

static const SketchValue no_value = {.low = NAN, .high = NAN};

void sketch_free(Sketch *sketch) {
    for (int column = 0; column < sketch->width; column++) {
        free(sketch->values[column]);
    }
    free(sketch->values);
    free(sketch->points);
    free(sketch->evidence);
}

static void widen(Sketch *sketch, int width) {
    if (!sketch->points) {
        sketch->points = memory_new(SKETCH_MAX_POINTS, sizeof *sketch->points);
        sketch->rows_per_point = 1;
    }
    for (; sketch->width < width; sketch->width++) {
        sketch->values = memory_resize(sketch->values, sketch->width + 1, sizeof(SketchValue *));
        sketch->evidence = memory_resize(sketch->evidence, sketch->width + 1, sizeof(float));
        sketch->evidence[sketch->width] = 0;
        SketchValue *values = memory_new(SKETCH_MAX_POINTS, sizeof *values);
        for (int point = 0; point < SKETCH_MAX_POINTS; point++) {
            values[point] = no_value;
        }
        sketch->values[sketch->width] = values;
    }
}

static SketchValue join_values(SketchValue a, SketchValue b) {
    return (SketchValue){fminf(a.low, b.low), fmaxf(a.high, b.high),
                         a.reconstruction + b.reconstruction, a.tolerance + b.tolerance,
                         a.scored + b.scored};
}

static void halve(Sketch *sketch) {
    sketch->count /= 2;
    sketch->rows_per_point *= 2;
    for (size_t point = 0; point < (size_t)sketch->count; point++) {
        SketchPoint a = sketch->points[2 * point];
        SketchPoint b = sketch->points[2 * point + 1];
        sketch->points[point] = (SketchPoint){a.step, a.rows + b.rows, a.after_gap || b.after_gap,
                                              fmaxf(a.score, b.score)};
        for (int column = 0; column < sketch->width; column++) {
            SketchValue *values = sketch->values[column];
            values[point] = join_values(values[2 * point], values[2 * point + 1]);
        }
    }
}

// The point that takes the next row.
static int next_point(Sketch *sketch, int64_t step) {
    if (sketch->count > 0 && sketch->points[sketch->count - 1].rows < sketch->rows_per_point) {
        return sketch->count - 1;
    }
    if (sketch->count == SKETCH_MAX_POINTS) {
        halve(sketch);
    }
    sketch->points[sketch->count] = (SketchPoint){.step = step, .score = NAN};
    for (int column = 0; column < sketch->width; column++) {
        sketch->values[column][sketch->count] = no_value;
    }
    return sketch->count++;
}

static void add_verdict(Sketch *sketch, int point, const TelemetrySettings *settings,
                        const ScoredRows *rows, int row) {
    const Verdicts *verdicts = rows->verdicts;
    float score = verdicts->scores[row];
    sketch->points[point].score = fmaxf(sketch->points[point].score, score);
    sketch->peak = fmaxf(sketch->peak, score);
    for (int i = 0; i < verdicts->features; i++) {
        size_t at = (size_t)row * verdicts->features + i;
        int column = rows->profile->columns[i];
        SketchValue *value = &sketch->values[column][point];
        value->reconstruction += series_row(rows->series, verdicts->from + row)[column] -
                                 verdicts->errors[at] * rows->profile->features[i].scale;
        value->tolerance += decision_tolerance(rows->profile, settings, i);
        value->scored++;
        sketch->evidence[column] += score_alerts(score) ? verdicts->evidence[at] : 0;
    }
}

void sketch_add(Sketch *sketch, const TelemetrySettings *settings, const ScoredRows *rows) {
    const Series *series = rows->series;
    widen(sketch, series->width);
    for (int row = 0; row < rows->verdicts->count; row++) {
        int at = rows->verdicts->from + row;
        int point = next_point(sketch, series->steps[at]);
        sketch->points[point].rows++;
        sketch->points[point].after_gap |= series->flags[at] & ROW_FIRST;
        for (int column = 0; column < series->width; column++) {
            float value = series_row(series, at)[column];
            sketch->values[column][point] = join_values(sketch->values[column][point],
                                                        (SketchValue){.low = value, .high = value});
        }
        if (!isnan(rows->verdicts->scores[row])) {
            add_verdict(sketch, point, settings, rows, row);
        }
    }
}
