// What the first layer multiplies: each run's aggregated features and, for a skip, the features
// themselves. No weight changes them, so they are made once instead of in every epoch.
#pragma once

#include "model/gcn/tile.h"

struct GcnInputCache {
    bool is_bfloat16;
    int stride;         // the places of one job
    size_t *first_rows; // for each bound run
    float *values;
};

// The run's rows, or NULL if there is no cache or if it is of another precision than the tile.
static inline float *input_cache_rows(const GcnInputCache *cache, const Tile *tile, int run) {
    bool fits = cache && cache->is_bfloat16 == (tile->bfloat16 != NULL);
    return fits ? cache->values + cache->first_rows[run] * cache->stride : NULL;
}
