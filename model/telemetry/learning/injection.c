#include "model/telemetry/learning/injection.h"

#include "common/base/rng.h"

#include <math.h>

enum { STRETCH_ROWS = 200, MIN_FAULT_ROWS = 10, MAX_FAULT_ROWS = 30, FEATURE_TRIES = 20 };

typedef enum { SHIFT, DRIFT, JITTER, STUCK, OUT_OF_STEP, INJECTION_KINDS } Injection;

static double column_deviation(const Series *series, int column) {
    double count = 0;
    double mean = 0;
    double squares = 0;
    for (int row = 0; row < series->count; row++) {
        double value = series_row(series, row)[column];
        if (!isnan(value)) {
            double before = value - mean;
            mean += before / ++count;
            squares += before * (value - mean);
        }
    }
    return count > 0 ? sqrt(squares / count) : 0;
}

static void disturb(Series *faulty, const Series *healthy, RowRange run, int column, Injection kind,
                    double size, Rng *rng) {
    int elsewhere = rng_below(rng, healthy->count);
    for (int row = run.from; row < run.to; row++) {
        float *value = &series_row(faulty, row)[column];
        double changed[INJECTION_KINDS] = {
            [SHIFT] = *value + size,
            [DRIFT] = *value + 2 * size * (row + 1 - run.from) / (run.to - run.from),
            [JITTER] = *value + size * rng_normal(rng),
            [STUCK] = series_row(healthy, run.from)[column],
            [OUT_OF_STEP] = series_row(healthy, (row + elsewhere) % healthy->count)[column],
        };
        if (!isnan(*value) && isfinite((float)changed[kind])) {
            *value = (float)changed[kind];
        }
    }
}

static void inject(Series *faulty, const Series *healthy, const int *columns, int column_count,
                   RowRange run, Injection kind, Rng *rng) {
    for (int attempt = 0; attempt < FEATURE_TRIES; attempt++) {
        int column = columns[rng_below(rng, column_count)];
        double deviation = column < healthy->width ? column_deviation(healthy, column) : 0;
        if (deviation > 0) {
            // Mostly within the sensor's usual range, where a range check would miss it.
            double size = deviation * (0.2 + 0.8 * rng_uniform(rng)) * (rng_below(rng, 2) ? 1 : -1);
            disturb(faulty, healthy, run, column, kind, size, rng);
            for (int row = run.from; row < run.to; row++) {
                series_row(faulty, row)[LABEL_COLUMN] += 1;
            }
            return;
        }
    }
}

Series inject_faults(const Series *rows, int from, int to, const int *columns, int column_count,
                     uint64_t seed) {
    Series healthy = {0};
    Series faulty = {0};
    series_append_rows(&healthy, rows, from, to);
    series_append_rows(&faulty, rows, from, to);
    for (int row = 0; row < faulty.count; row++) {
        float *label = &series_row(&faulty, row)[LABEL_COLUMN];
        *label = label_is_anomalous(*label) ? NAN : 0;
    }
    Rng rng = rng_make(seed, 0);
    int stretch = faulty.count < STRETCH_ROWS ? faulty.count : STRETCH_ROWS;
    int kind = rng_below(&rng, INJECTION_KINDS);
    for (int start = 0;
         column_count > 0 && stretch > MAX_FAULT_ROWS && start + stretch <= faulty.count;
         start += stretch) {
        int length = MIN_FAULT_ROWS + rng_below(&rng, MAX_FAULT_ROWS - MIN_FAULT_ROWS + 1);
        int first = start + rng_below(&rng, stretch - length);
        inject(&faulty, &healthy, columns, column_count, (RowRange){first, first + length},
               kind++ % INJECTION_KINDS, &rng);
    }
    series_free(&healthy);
    return faulty;
}
