#include "model/telemetry/alerts/silence.h"

#include "model/telemetry/input/catalog.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_COUNT = 1 << 28 };

void silence_free(NodeSilence *silence) {
    free(silence->missing_rows);
    *silence = (NodeSilence){0};
}

static bool is_regular(const NodeSilence *silence) {
    return silence->heard && silence->long_gaps == 0;
}

int64_t silence_before(const NodeSilence *silence, int64_t step, int allowed) {
    int64_t empty = step - silence->step - 1;
    return is_regular(silence) && empty > allowed ? empty : 0;
}

void silence_expect(NodeSilence *silence, const FeedClock *clock, int64_t step) {
    silence->heard = true;
    silence->step = step - 1;
    silence->tick = clock->ticks;
    silence->waited = 0;
}

void silence_hear(NodeSilence *silence, FeedClock *clock, int64_t step, int allowed) {
    int64_t advance = step - silence->step;
    bool jumps = !silence->heard || llabs(advance) - 1 > allowed;
    if (!jumps && advance <= 0) {
        return;
    }
    int64_t tick = jumps ? clock->ticks : silence->tick + advance;
    if (tick > clock->ticks || clock->ticks == 0) {
        *clock = (FeedClock){tick, step};
    }
    silence->heard = true;
    silence->step = step;
    silence->tick = clock->ticks;
    silence->long_gaps = jumps ? silence->long_gaps + (silence->long_gaps < MAX_COUNT) : 0;
}

int64_t silence_so_far(const NodeSilence *silence, const FeedClock *clock, double bucket,
                       bool by_both) {
    // A feed that goes through one node's whole past after another's ticks without moving on.
    double behind =
        fmin((double)(clock->ticks - silence->tick), (double)(clock->step - silence->step));
    int64_t rows = (int64_t)(by_both ? fmin : fmax)(behind, silence->waited / bucket);
    return is_regular(silence) && rows > 2 * silence->batch_rows ? rows : 0;
}

void silence_count_row(NodeSilence *silence, const Profile *profile, const Series *series, int row,
                       int limit) {
    bool watched[CATALOG_MAX_FEATURES + 1] = {0};
    for (int i = 0; i < profile->shape.features; i++) {
        int column = profile->columns[i];
        watched[column] = true;
        if (column >= silence->width) {
            silence->missing_rows = memory_resize(silence->missing_rows, column + 1, sizeof(int));
            while (silence->width <= column) {
                silence->missing_rows[silence->width++] = 0;
            }
        }
    }
    for (int column = 0; column < silence->width; column++) {
        int *missing = &silence->missing_rows[column];
        bool is_missing = column >= series->width || isnan(series_row(series, row)[column]);
        bool counts = watched[column] || (*missing > 0 && *missing < limit);
        *missing = is_missing && counts ? *missing + (*missing < MAX_COUNT) : 0;
    }
}
