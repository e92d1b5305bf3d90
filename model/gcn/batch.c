// A batch is cut into shards, which threads take in turn, and each shard into tiles. The cuts
// depend on the batch alone and the shards are summed in order, so threads change no result.
#include "common/base/log.h"
#include "common/base/rng.h"
#include "model/gcn/arena.h"
#include "model/gcn/convolution.h"
#include "model/gcn/head.h"
#include "model/gcn/input_cache.h"
#include "model/gcn/network.h"
#include "model/gcn/products.h"

#include <stdatomic.h>
#include <string.h>

// Each shard costs a pass over the gradient, which is worth about as much as ten rows.
enum { MAX_SHARDS = 64, MIN_SHARD_ROWS = 400 };

typedef struct {
    int start, end; // places in the batch
    size_t first_sample;
    double loss;
} Shard;

typedef struct {
    Gcn *gcn;
    const int *batch;
    const GcnTraining *training;
    uint64_t seed;
    float loss_scale;
    float *probabilities;
    int count; // of the batch's runs
    int shard_count;
    Shard shards[MAX_SHARDS];
} BatchPass;

static int rows_at(const BatchPass *pass, int place) {
    return network_topology(pass->gcn, pass->batch[place])->job_count;
}

// Shards have about equal rows, and number a power of two, which most teams of threads divide.
static void cut_shards(BatchPass *pass) {
    int count = pass->count;
    size_t total = 0;
    for (int place = 0; place < count; place++) {
        total += rows_at(pass, place);
    }
    size_t wanted = 1;
    while (wanted < MAX_SHARDS && 2 * wanted * MIN_SHARD_ROWS <= total) {
        wanted *= 2;
    }
    bool by_job = pass->gcn->shape.level == GCN_NODE_LEVEL;
    size_t rows = 0;
    for (int place = 0; place < count;) {
        Shard *shard = &pass->shards[pass->shard_count++];
        *shard = (Shard){.start = place, .first_sample = by_job ? rows : (size_t)place};
        do {
            rows += rows_at(pass, place++);
        } while (rows * wanted < total * pass->shard_count);
        shard->end = place;
    }
}

// Has the tile's products fetch the features of the runs that the next tile will take. A lone
// thread takes every shard, so it looks past the end of its own.
static void plan_prefetch(const BatchPass *pass, const Tile *tile, int place, int end) {
    const Gcn *gcn = pass->gcn;
    if (place == end && threads_count(gcn->threads) == 1) {
        end = pass->count + pass->training->upcoming_count;
    }
    Prefetch *prefetch = tile->prefetch;
    for (int room = network_tile_rows(gcn); place < end && rows_at(pass, place) <= room; place++) {
        size_t rows = rows_at(pass, place);
        room -= (int)rows;
        const float *packed = input_cache_rows(gcn->input_cache, tile, pass->batch[place]);
        const float *start = packed ? packed : gcn->runs[pass->batch[place]].features;
        size_t count = rows * (packed ? tile->inputs.stride : gcn->shape.feature_count);
        prefetch->ranges[prefetch->count++] =
            (PrefetchRange){(const char *)start, (const char *)(start + count)};
    }
}

// Fills the tile with runs from `place` on, and returns the place after them.
static int load_tile(const BatchPass *pass, Tile *tile, int place, int end) {
    const Gcn *gcn = pass->gcn;
    Rng rng = rng_make(pass->seed, place);
    tile_clear(tile);
    tile->training = pass->training;
    tile->seed = rng_next(&rng);
    int max_rows = network_tile_rows(gcn);
    do {
        int index = pass->batch[place++];
        const GcnRun *run = &gcn->runs[index];
        bool with_vectors = rng_uniform(&rng) >= pass->training->vector_dropout;
        const Topology *topology = network_topology(gcn, index);
        float *packed = input_cache_rows(gcn->input_cache, tile, index);
        if (packed) {
            tile_add_packed_inputs(tile, packed, topology->job_count);
        } else {
            tile_add_features(tile, run->features, topology->job_count);
        }
        tile_add_run(tile, topology, run->labels, with_vectors);
    } while (place < end && tile->row_count + rows_at(pass, place) <= max_rows);
    plan_prefetch(pass, tile, place, end);
    return place;
}

// The first shard starts the total itself.
static float *shard_gradient(Gcn *gcn, int index) {
    if (index == 0) {
        return gcn->weights.gradient;
    }
    float **gradient = &gcn->shard_gradients[index % threads_window(gcn->threads)];
    if (!*gradient) {
        *gradient = arena_new(gcn->weights.padded_count * sizeof(float));
    }
    return *gradient;
}

// Takes a loaded tile forward and backward, and returns its loss.
static double train_tile(Tile *tile, float loss_scale) {
    network_forward(tile);
    double loss = head_backward(tile, loss_scale);
    for (int layer = tile->shape->layer_count - 1; layer >= 0; layer--) {
        convolution_backward(tile, layer);
    }
    return loss;
}

static void train_shard(void *context, int index, int thread) {
    BatchPass *pass = context;
    Gcn *gcn = pass->gcn;
    unsigned state = kernels_flush_subnormals();
    Tile *tile = network_tile(gcn, thread, pass->training->precision);
    tile->gradient = shard_gradient(gcn, index);
    products_prepare(tile);
    memset(tile->gradient, 0, gcn->weights.padded_count * sizeof(float));
    Shard *shard = &pass->shards[index];
    double loss = 0;
    for (int place = shard->start; place < shard->end;) {
        place = load_tile(pass, tile, place, shard->end);
        loss += train_tile(tile, pass->loss_scale);
    }
    shard->loss = loss;
    kernels_restore_subnormals(state);
}

static void add_shard(void *context, int index, int thread) {
    (void)thread;
    Gcn *gcn = ((BatchPass *)context)->gcn;
    if (index > 0) {
        unsigned state = kernels_flush_subnormals();
        kernels_get()->add(gcn->weights.gradient, shard_gradient(gcn, index),
                           gcn->weights.padded_count);
        kernels_restore_subnormals(state);
    }
}

static double total_label_weight(const Gcn *gcn, const int *batch, int count,
                                 const float *class_weights) {
    int classes = gcn->shape.class_count;
    double total = 0;
    for (int label = 0; label < classes; label++) {
        long labelled = 0;
        for (int place = 0; place < count; place++) {
            labelled += gcn->label_counts[(size_t)batch[place] * classes + label];
        }
        if (labelled > 0) {
            total += (double)labelled * (class_weights ? class_weights[label] : 1);
        }
    }
    return total;
}

static void warn_if_without_bfloat16(const Gcn *gcn) {
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if ((gcn->device || !kernels_bfloat16(kernels_get())) && !atomic_flag_test_and_set(&warned)) {
        log_warning("training in float32: bfloat16 needs device cpu, a processor with AVX-512 BF16 "
                    "and the avx512 kernels");
    }
}

// Leaves the gradient in the network. Returns false, with a loss of zero, if no label has weight.
static bool find_gradient(Gcn *gcn, const int *batch, int count, const GcnTraining *training,
                          double *loss) {
    *loss = 0;
    double total_weight = total_label_weight(gcn, batch, count, training->class_weights);
    if (total_weight == 0) {
        memset(gcn->weights.gradient, 0, gcn->weights.padded_count * sizeof(float));
        return false;
    }
    if (training->precision == GCN_BFLOAT16) {
        warn_if_without_bfloat16(gcn);
    }
    if (gcn->device) {
        *loss = gcn->device->find_gradient(gcn, batch, count, training, (float)(1 / total_weight));
        return true;
    }
    BatchPass pass = {.gcn = gcn,
                      .batch = batch,
                      .count = count,
                      .training = training,
                      .seed = rng_derive(gcn->seed, gcn->steps + 1),
                      .loss_scale = (float)(1 / total_weight)};
    cut_shards(&pass);
    threads_run(gcn->threads, pass.shard_count, train_shard, add_shard, &pass);
    for (int i = 0; i < pass.shard_count; i++) {
        *loss += pass.shards[i].loss;
    }
    return true;
}

double gcn_step(Gcn *gcn, const int *batch, int count, const GcnTraining *training) {
    double loss;
    if (!find_gradient(gcn, batch, count, training, &loss)) {
        return 0;
    }
    if (gcn->device) {
        gcn->device->update(gcn, &training->adam);
    } else {
        adam_step(gcn->adam, gcn->weights.values, gcn->weights.gradient, &training->adam);
        gcn->weights.version++;
    }
    gcn->steps++;
    return loss;
}

double gcn_gradient(Gcn *gcn, const int *batch, int count, const GcnTraining *training,
                    float *gradient) {
    double loss;
    if (find_gradient(gcn, batch, count, training, &loss) && gcn->device) {
        gcn->device->fetch(gcn);
    }
    weights_export(&gcn->weights, gcn->weights.gradient, gradient);
    return loss;
}

static void predict_shard(void *context, int index, int thread) {
    const BatchPass *pass = context;
    unsigned state = kernels_flush_subnormals();
    Tile *tile = network_tile(pass->gcn, thread, pass->training->precision);
    if (tile->bfloat16) {
        products_prepare(tile);
    }
    const Shard *shard = &pass->shards[index];
    size_t sample = shard->first_sample;
    for (int place = shard->start; place < shard->end;) {
        place = load_tile(pass, tile, place, shard->end);
        network_forward(tile);
        head_probabilities(tile, pass->probabilities + sample * tile->shape->class_count);
        sample += tile_sample_count(tile);
    }
    kernels_restore_subnormals(state);
}

void gcn_predict(Gcn *gcn, const int *batch, int count, float *probabilities) {
    gcn_predict_in(gcn, GCN_FLOAT32, batch, count, probabilities);
}

void gcn_predict_in(Gcn *gcn, GcnPrecision precision, const int *batch, int count,
                    float *probabilities) {
    if (gcn->device) {
        gcn->device->predict(gcn, batch, count, probabilities);
        return;
    }
    GcnTraining no_dropout = {.precision = precision};
    BatchPass pass = {.gcn = gcn,
                      .batch = batch,
                      .count = count,
                      .training = &no_dropout,
                      .probabilities = probabilities};
    cut_shards(&pass);
    threads_run(gcn->threads, pass.shard_count, predict_shard, NULL, &pass);
}
