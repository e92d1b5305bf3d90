#include "model/telemetry/input/counters.h"

#include "model/telemetry/formats/column_names.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { MIN_RISES = 12, MIN_RISES_OF_A_LEVEL = 500, MIN_RISES_A_RESET = 30 };

// Of 64 bits none is listed: a double cannot hold such a difference, so it passes for a reset.
static const double WRAPS[] = {0x1p16, 0x1p24, 0x1p31, 0x1p32, 0x1p48};

typedef struct {
    long steps, rises, resets, other_falls;
    long late_rises; // in the second half of the samples
} StepCounts;

// The rise across a wrap, if that is about the `usual` rise, and else 0.
static double wrapped_rise(double before, double after, double usual) {
    for (int i = 0; i < COUNT_OF(WRAPS); i++) {
        double rise = WRAPS[i] - before + after;
        if (before < WRAPS[i] && rise < 2 * usual) {
            return rise;
        }
    }
    return 0;
}

static bool is_reset(double before, double after) {
    return after >= 0 && after < before / 2;
}

// `last->rate` holds the latest rise.
static void count_step(StepCounts *counts, CounterMemory *last, const SensorSample *sample,
                       bool late) {
    if (last->samples > 0 && !sample->first && sample->time > last->time) {
        double rise = sample->value - last->value;
        rise = rise < 0 ? wrapped_rise(last->value, sample->value, last->rate) : rise;
        bool falls = rise == 0 && sample->value != last->value;
        bool resets = falls && is_reset(last->value, sample->value);
        counts->steps++;
        counts->rises += rise > 0;
        counts->late_rises += rise > 0 && late;
        counts->resets += resets;
        counts->other_falls += (falls && !resets) || sample->value < 0;
        last->rate = rise > 0 ? rise : last->rate;
    }
    *last = (CounterMemory){sample->time, sample->value, last->rate, 1};
}

// A temperature that climbs to its working level stops rising; a garbled sample may fall.
// When the fans stop it keeps rising, and only its name sets it apart.
static bool is_counting(const StepCounts *counts, const char *name) {
    return counts->rises >= (names_level(name) ? MIN_RISES_OF_A_LEVEL : MIN_RISES) &&
           8 * counts->late_rises >= counts->rises &&
           counts->resets <= 1 + counts->rises / MIN_RISES_A_RESET &&
           counts->other_falls <= counts->rises / 200;
}

// A gauge may be called "memory_total".
static bool often_falls(const StepCounts *counts) {
    return counts->resets + counts->other_falls > 2 + counts->steps / 5;
}

static void decide(Catalog *catalog, int column, bool counts) {
    const char *name = catalog->features.items[column];
    const TelemetryData *data = &catalog->data;
    bool is_counter = catalog_listed(catalog, data->counters, name) ||
                      (counts && !catalog->literal && !catalog_listed(catalog, data->gauges, name));
    catalog->readings[column] = is_counter ? READING_COUNTER : READING_GAUGE;
}

void counters_recognise(const SensorSample *samples, size_t count, Catalog *catalog) {
    size_t width = catalog->features.count;
    StepCounts *counts = memory_new(width, sizeof *counts);
    CounterMemory *last = memory_new(catalog->nodes.count * width, sizeof *last);
    size_t *totals = memory_new(width, sizeof *totals);
    for (size_t i = 0; i < count; i++) {
        totals[samples[i].column]++;
    }
    for (const SensorSample *sample = samples; sample < samples + count; sample++) {
        StepCounts *own = &counts[sample->column];
        count_step(own, &last[sample->node * width + sample->column], sample,
                   2 * (size_t)own->steps >= totals[sample->column]);
    }
    for (int column = LABEL_COLUMN + 1; column < catalog->features.count; column++) {
        if (catalog->readings[column] == READING_UNDECIDED) {
            decide(catalog, column,
                   is_counting(&counts[column], catalog->features.items[column]) ||
                       (catalog->said_to_count[column] && !often_falls(&counts[column])));
        }
    }
    free(counts);
    free(last);
    free(totals);
}

static bool find_rate(CounterMemory *last, SensorSample *sample) {
    double elapsed = sample->time - last->time;
    if (last->samples > 0 && elapsed == 0) {
        return false;
    }
    double rise = sample->value - last->value;
    bool has_rate = last->samples > 0 && elapsed > 0 && !sample->first;
    if (has_rate && rise < 0) {
        double wrapped = wrapped_rise(last->value, sample->value, last->rate * elapsed);
        has_rate = wrapped > 0 || !is_reset(last->value, sample->value);
        // A small fall stays a fall: this is no counter after all, or a faulty one.
        rise = wrapped > 0 ? wrapped : rise;
    }
    double rate = has_rate ? rise / elapsed : last->rate;
    *last = (CounterMemory){sample->time, sample->value, rate, last->samples + 1};
    sample->value = rate;
    return has_rate;
}

bool counters_convert(Catalog *catalog, SensorSample *sample) {
    int column = sample->column;
    if (column > LABEL_COLUMN && catalog->readings[column] == READING_UNDECIDED) {
        decide(catalog, column, catalog->said_to_count[column]);
    }
    if (column > LABEL_COLUMN && catalog->readings[column] == READING_COUNTER &&
        !find_rate(&catalog_memory(catalog, sample->node, column)->counters[column], sample)) {
        return false;
    }
    sample->value = (float)fmax(fmin(sample->value, FLT_MAX), -FLT_MAX);
    return true;
}
