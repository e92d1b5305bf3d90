// The wfhps side of epoch.py. Usage: epoch FOLDER THREADS|cuda SECONDS [bfloat16]
//
// Reads FOLDER/case.json, and the arrays beside it. Writes the initial weights and their
// gradient without dropout there, times epochs for about SECONDS, and prints the figures as JSON.
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/json.h"
#include "common/base/log.h"
#include "model/gcn/gcn.h"
#include "model/gpu/attach.h"
#include "model/kernels/kernels.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { CHAINS = 12, ROUNDS = 200000 };

// Defines a function that runs CHAINS independent multiply-adds ROUNDS times, and returns how many
// operations that was. The empty assembly keeps the compiler from merging or dropping the chains.
#define DEFINE_PEAK(name, Type, register_kind, multiply_add)                                       \
    static double name(void) {                                                                     \
        Type sums[CHAINS] = {0};                                                                   \
        Type factor = {0};                                                                         \
        for (int round = 0; round < ROUNDS; round++) {                                             \
            _Pragma("GCC unroll 12") for (int i = 0; i < CHAINS; i++) {                            \
                sums[i] = multiply_add(sums[i], factor + 0.5F, factor + 1);                        \
                __asm__ volatile("" : register_kind(sums[i]));                                     \
            }                                                                                      \
        }                                                                                          \
        return 2.0 * ROUNDS * sizeof sums / sizeof(float);                                         \
    }

#ifdef __x86_64__

#define MULTIPLY_THEN_ADD(a, b, c) ((a) * (b) + (c))
// clang-format off
__attribute__((target("avx512f"))) DEFINE_PEAK(peak_avx512, __m512, "+v", _mm512_fmadd_ps)
__attribute__((target("avx2,fma"))) DEFINE_PEAK(peak_avx2, __m256, "+x", _mm256_fmadd_ps)
DEFINE_PEAK(peak_sse, __m128, "+x", MULTIPLY_THEN_ADD)

// The GFLOP/s of one core with the instructions of the kernels in use.
static double measure_peak(void) {
    // clang-format on
    const char *set = kernels_get()->name;
    double start = clock_monotonic();
    double operations = strcmp(set, "avx512") == 0 ? peak_avx512()
                        : strcmp(set, "avx2") == 0 ? peak_avx2()
                                                   : peak_sse();
    return 1e-9 * operations / (clock_monotonic() - start);
}

#else

static double measure_peak(void) {
    return 0; // unknown
}

#endif

typedef struct {
    Gcn *gcn;
    GcnTraining training;
    int run_count, batch_size;
    int *order;
    float *features;
    int *labels;
    double megabytes_before; // with the data, without the network
} Bench;

static int number(const cJSON *object, const char *key) {
    return (int)cJSON_GetNumberValue(json_get(object, key));
}

static void *must(void *result, const Error *error) {
    if (!result) {
        log_error(error);
        exit(EXIT_FAILURE);
    }
    return result;
}

static void *read_array(const char *path) {
    Error error;
    size_t size;
    return must(file_read(path, INT32_MAX, &size, &error), &error);
}

static void write_array(const char *path, const float *values, int count) {
    Error error;
    FileDraft draft;
    must(file_begin(&draft, path, &error) ? &draft : NULL, &error);
    fwrite(values, sizeof *values, count, draft.stream);
    must(file_commit(&draft, &error) ? &draft : NULL, &error);
}

static double resident_megabytes(void) {
    char *sizes = read_array("/proc/self/statm");
    double pages = strtod(strchr(sizes, ' '), NULL);
    free(sizes);
    return pages * (double)sysconf(_SC_PAGESIZE) / 1e6;
}

static void bind_runs(Bench *bench, const cJSON *spec) {
    const GcnShape *shape = gcn_shape(bench->gcn);
    int jobs = number(spec, "jobs");
    GcnEdge *edges = read_array("edges.bin");
    int *vectors = memory_new(jobs, sizeof *vectors);
    for (int job = 0; job < jobs; job++) {
        vectors[job] = job;
    }
    GcnRun *runs = memory_new(bench->run_count, sizeof *runs);
    for (size_t run = 0; run < (size_t)bench->run_count; run++) {
        runs[run].features = bench->features + run * jobs * shape->feature_count;
        runs[run].labels = bench->labels + run * jobs;
    }
    GcnGraph graph = {jobs, number(spec, "edges"), edges, vectors};
    gcn_bind(bench->gcn, &graph, 1, runs, bench->run_count);
    free(runs);
    free(vectors);
    free(edges);
}

static Bench bench_load(const cJSON *spec, int threads) {
    GcnShape shape = {.feature_count = number(spec, "features"),
                      .hidden_size = number(spec, "width"),
                      .class_count = number(spec, "classes"),
                      .layer_count = 2};
    if (cJSON_IsTrue(json_get(spec, "rich"))) {
        shape.edges = GCN_EDGES_BOTH;
        shape.skip = GCN_SKIP_LEARNED;
        shape.pooling = GCN_POOL_BOTH;
        shape.vector_count = number(spec, "jobs");
    }
    Bench bench = {
        .training = {.adam = {.learning_rate = 1e-3, .weight_decay = 1e-4},
                     .dropout = (float)cJSON_GetNumberValue(json_get(spec, "dropout")),
                     .layer_dropout = (float)cJSON_GetNumberValue(json_get(spec, "layer_dropout"))},
        .run_count = number(spec, "runs"),
        .batch_size = number(spec, "batch_size"),
        .order = read_array("order.bin"),
        .features = read_array("features.bin"),
        .labels = read_array("labels.bin")};
    bench.megabytes_before = resident_megabytes();
    bench.gcn = gcn_create(&shape, 1, threads);
    bind_runs(&bench, spec);
    return bench;
}

// What the peers must reproduce: the first batch's loss and gradient, without dropout.
static void report_gradient(const Bench *bench, cJSON *report) {
    int count = gcn_weight_count(bench->gcn);
    float *values = memory_new(count, sizeof *values);
    gcn_get_weights(bench->gcn, values);
    write_array("weights.bin", values, count);
    GcnTraining plain = {.precision = bench->training.precision};
    double loss = gcn_gradient(bench->gcn, bench->order, bench->batch_size, &plain, values);
    write_array("gradient.bin", values, count);
    free(values);
    cJSON_AddNumberToObject(report, "loss", loss);
    cJSON *shapes = cJSON_AddObjectToObject(report, "tensors");
    const GcnTensor *tensors = gcn_tensors(bench->gcn, &count);
    for (const GcnTensor *tensor = tensors; tensor < tensors + count; tensor++) {
        json_set(shapes, tensor->name,
                 cJSON_CreateIntArray((int[]){tensor->rows, tensor->columns}, 2));
    }
}

static double time_epoch(const Bench *bench) {
    GcnTraining training = bench->training;
    double start = clock_monotonic();
    for (int first = 0; first < bench->run_count; first += bench->batch_size) {
        int left = bench->run_count - first;
        int count = left < bench->batch_size ? left : bench->batch_size;
        training.upcoming_count = left - count;
        gcn_step(bench->gcn, bench->order + first, count, &training);
    }
    return clock_monotonic() - start;
}

// The peak is measured between epochs, so that both see the same clock rate.
static void report_times(const Bench *bench, double seconds, cJSON *report) {
    cJSON *times = cJSON_AddArrayToObject(report, "seconds");
    cJSON *peaks = cJSON_AddArrayToObject(report, "peaks");
    double end = clock_monotonic() + seconds;
    do {
        cJSON_AddItemToArray(times, cJSON_CreateNumber(time_epoch(bench)));
        cJSON_AddItemToArray(peaks, cJSON_CreateNumber(measure_peak()));
    } while (clock_monotonic() < end);
}

int main(int argc, char **argv) {
    bool bfloat16 = argc == 5 && strcmp(argv[4], "bfloat16") == 0;
    if (argc != 4 + bfloat16 || chdir(argv[1]) != 0) {
        log_note(
            "Usage: epoch FOLDER THREADS|cuda SECONDS [bfloat16]; epoch.py writes the folder.");
        return ERROR_USAGE;
    }
    Error error;
    cJSON *spec = must(json_read_file("case.json", INT32_MAX, &error), &error);
    Bench bench = bench_load(spec, (int)strtol(argv[2], NULL, 10));
    bench.training.precision = bfloat16 ? GCN_BFLOAT16 : GCN_FLOAT32;
    if (strcmp(argv[2], "cuda") == 0) {
        must(gpu_prepare(&error) ? bench.gcn : NULL, &error);
        gpu_attach(bench.gcn);
    }
    GcnInputCache *cache = gcn_input_cache_create(bench.gcn, bench.training.precision,
                                                  bench.batch_size < bench.run_count);
    gcn_use_input_cache(bench.gcn, cache);
    cJSON *report = cJSON_CreateObject();
    cJSON_AddStringToObject(report, "kernels", kernels_get()->name);
    report_gradient(&bench, report);
    report_times(&bench, strtod(argv[3], NULL), report);
    cJSON_AddNumberToObject(report, "megabytes", resident_megabytes() - bench.megabytes_before);
    char *text = json_print(report);
    puts(text);
    free(text);
    cJSON_Delete(report);
    cJSON_Delete(spec);
    gcn_destroy(bench.gcn);
    gcn_input_cache_destroy(cache);
    free(bench.order);
    free(bench.features);
    free(bench.labels);
    return EXIT_SUCCESS;
}
