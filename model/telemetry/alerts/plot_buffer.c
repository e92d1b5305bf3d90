#include "model/telemetry/alerts/plot_buffer.h"

#include <math.h>
#include <stdlib.h>

static const PlotBufferValue no_value = {.low = NAN, .high = NAN};

void plot_buffer_free(PlotBuffer *plot_buffer) {
    for (int column = 0; column < plot_buffer->width; column++) {
        free(plot_buffer->values[column]);
    }
    free(plot_buffer->values);
    free(plot_buffer->points);
    free(plot_buffer->evidence);
}

static void widen(PlotBuffer *plot_buffer, int width) {
    if (!plot_buffer->points) {
        plot_buffer->points = memory_new(PLOT_BUFFER_MAX_POINTS, sizeof *plot_buffer->points);
        plot_buffer->rows_per_point = 1;
    }
    for (; plot_buffer->width < width; plot_buffer->width++) {
        plot_buffer->values =
            memory_resize(plot_buffer->values, plot_buffer->width + 1, sizeof(PlotBufferValue *));
        plot_buffer->evidence =
            memory_resize(plot_buffer->evidence, plot_buffer->width + 1, sizeof(float));
        plot_buffer->evidence[plot_buffer->width] = 0;
        PlotBufferValue *values = memory_new(PLOT_BUFFER_MAX_POINTS, sizeof *values);
        for (int point = 0; point < PLOT_BUFFER_MAX_POINTS; point++) {
            values[point] = no_value;
        }
        plot_buffer->values[plot_buffer->width] = values;
    }
}

static PlotBufferValue join_values(PlotBufferValue a, PlotBufferValue b) {
    return (PlotBufferValue){fminf(a.low, b.low), fmaxf(a.high, b.high),
                             a.reconstruction + b.reconstruction, a.tolerance + b.tolerance,
                             a.scored + b.scored};
}

static void halve(PlotBuffer *plot_buffer) {
    plot_buffer->count /= 2;
    plot_buffer->rows_per_point *= 2;
    for (size_t point = 0; point < (size_t)plot_buffer->count; point++) {
        PlotBufferPoint a = plot_buffer->points[2 * point];
        PlotBufferPoint b = plot_buffer->points[2 * point + 1];
        plot_buffer->points[point] = (PlotBufferPoint){
            a.step, a.rows + b.rows, a.after_gap || b.after_gap, fmaxf(a.score, b.score)};
        for (int column = 0; column < plot_buffer->width; column++) {
            PlotBufferValue *values = plot_buffer->values[column];
            values[point] = join_values(values[2 * point], values[2 * point + 1]);
        }
    }
}

// The point that takes the next row.
static int next_point(PlotBuffer *plot_buffer, int64_t step) {
    if (plot_buffer->count > 0 &&
        plot_buffer->points[plot_buffer->count - 1].rows < plot_buffer->rows_per_point) {
        return plot_buffer->count - 1;
    }
    if (plot_buffer->count == PLOT_BUFFER_MAX_POINTS) {
        halve(plot_buffer);
    }
    plot_buffer->points[plot_buffer->count] = (PlotBufferPoint){.step = step, .score = NAN};
    for (int column = 0; column < plot_buffer->width; column++) {
        plot_buffer->values[column][plot_buffer->count] = no_value;
    }
    return plot_buffer->count++;
}

static void add_score(PlotBuffer *plot_buffer, int point, const TelemetrySettings *settings,
                      const ScoredRows *rows, int row) {
    const RowScores *scores = rows->scores;
    float score = scores->scores[row];
    plot_buffer->points[point].score = fmaxf(plot_buffer->points[point].score, score);
    plot_buffer->peak = fmaxf(plot_buffer->peak, score);
    for (int i = 0; i < scores->features; i++) {
        size_t at = (size_t)row * scores->features + i;
        int column = rows->profile->columns[i];
        if (column >= rows->series->width ||
            isnan(series_row(rows->series, scores->from + row)[column])) {
            continue;
        }
        PlotBufferValue *value = &plot_buffer->values[column][point];
        value->reconstruction += series_row(rows->series, scores->from + row)[column] -
                                 scores->errors[at] * rows->profile->features[i].scale;
        value->tolerance += decision_tolerance(rows->profile, settings, i);
        value->scored++;
        plot_buffer->evidence[column] += score_alerts(score) ? scores->evidence[at] : 0;
    }
}

void plot_buffer_add(PlotBuffer *plot_buffer, const TelemetrySettings *settings,
                     const ScoredRows *rows) {
    const Series *series = rows->series;
    widen(plot_buffer, series->width);
    for (int row = 0; row < rows->scores->count; row++) {
        int at = rows->scores->from + row;
        int point = next_point(plot_buffer, series->steps[at]);
        plot_buffer->points[point].rows++;
        plot_buffer->points[point].after_gap |= series->flags[at] & ROW_FIRST;
        for (int column = 0; column < series->width; column++) {
            float value = series_row(series, at)[column];
            plot_buffer->values[column][point] = join_values(
                plot_buffer->values[column][point], (PlotBufferValue){.low = value, .high = value});
        }
        if (!isnan(rows->scores->scores[row])) {
            add_score(plot_buffer, point, settings, rows, row);
        }
    }
}
