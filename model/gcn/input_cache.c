#include "model/gcn/input_cache.h"

#include "model/gcn/arena.h"
#include "model/gcn/convolution.h"
#include "model/gcn/network.h"

#include <stdlib.h>

// Every worker of a node has a cache of its own, and beyond this size it no longer saves time.
static const size_t MAX_BYTES = 64 << 20;

GcnInputCache *gcn_input_cache_create(Gcn *gcn, GcnPrecision precision, bool shuffled) {
    if (gcn->device) {
        return NULL;
    }
    Tile *tile = network_tile(gcn, 0, precision);
    if (shuffled && !tile->bfloat16) {
        return NULL;
    }
    size_t *first_rows = memory_new(gcn->run_count + 1, sizeof *first_rows);
    for (int run = 0; run < gcn->run_count; run++) {
        first_rows[run + 1] = first_rows[run] + network_topology(gcn, run)->job_count;
    }
    int stride = tile->input_room.stride;
    size_t bytes = (first_rows[gcn->run_count] * stride + KERNEL_PADDING) * sizeof(float);
    if (bytes > MAX_BYTES) {
        free(first_rows);
        return NULL;
    }
    GcnInputCache *cache = memory_new(1, sizeof *cache);
    *cache = (GcnInputCache){tile->bfloat16 != NULL, stride, first_rows, arena_new(bytes)};
    unsigned state = kernels_flush_subnormals();
    for (int run = 0; run < gcn->run_count; run++) {
        tile_clear(tile);
        tile_add_features(tile, gcn->runs[run].features, network_topology(gcn, run)->job_count);
        tile_add_run(tile, network_topology(gcn, run), NULL, false);
        convolution_pack_inputs(tile, (Matrix){input_cache_rows(cache, tile, run), stride});
    }
    kernels_restore_subnormals(state);
    return cache;
}

void gcn_input_cache_destroy(GcnInputCache *cache) {
    if (cache) {
        free(cache->first_rows);
        free(cache->values);
        free(cache);
    }
}

void gcn_use_input_cache(Gcn *gcn, const GcnInputCache *cache) {
    gcn->input_cache = cache;
}
