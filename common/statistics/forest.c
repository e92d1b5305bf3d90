#include "common/statistics/forest.h"

#include "common/os/threads.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Forest forest;
    const TreeData *data;
    const TreeOptions *options;
    uint64_t seed;
} ForestFit;

Forest forest_make(int tree_count) {
    return (Forest){memory_new(tree_count, sizeof(Tree)), tree_count};
}

static void fit_tree(void *context, int tree, int thread) {
    (void)thread;
    ForestFit *fit = context;
    Rng rng = rng_make(fit->seed, tree);
    fit->forest.trees[tree] = tree_fit(fit->data, fit->options, &rng);
}

Forest forest_fit(const TreeData *data, const TreeOptions *options, int tree_count, uint64_t seed,
                  int threads) {
    ForestFit fit = {forest_make(tree_count), data, options, seed};
    Threads *pool = threads_create(threads);
    threads_run(pool, tree_count, fit_tree, NULL, &fit);
    threads_destroy(pool);
    return fit.forest;
}

void forest_free(Forest *forest) {
    for (int tree = 0; tree < forest->tree_count; tree++) {
        tree_free(&forest->trees[tree]);
    }
    free(forest->trees);
    *forest = (Forest){0};
}

void forest_predict(const Forest *forest, const float *row, float *outputs) {
    int count = forest->trees->output_count;
    memset(outputs, 0, count * sizeof *outputs);
    for (int tree = 0; tree < forest->tree_count; tree++) {
        const float *leaf = tree_predict(&forest->trees[tree], row);
        for (int output = 0; output < count; output++) {
            outputs[output] += leaf[output];
        }
    }
    for (int output = 0; output < count; output++) {
        outputs[output] /= (float)forest->tree_count;
    }
}
