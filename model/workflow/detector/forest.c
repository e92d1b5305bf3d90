#include "model/workflow/detector/forest.h"

#include "common/os/threads.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A row starts with the mean and the maximum of each input over the run. The inputs of its own job
// follow at node level, and those of the flattened jobs at graph level.
enum { SUMMARIES = 2 };

static int own_jobs(const ForestShape *shape) {
    return shape->level == GCN_NODE_LEVEL ? 1 : shape->flattened_jobs;
}

static int row_width(const ForestShape *shape) {
    return (SUMMARIES + own_jobs(shape)) * shape->input_count;
}

static int row_count(const ForestShape *shape, int job_count) {
    return shape->level == GCN_NODE_LEVEL ? job_count : 1;
}

static void summarise(const ForestShape *shape, const float *inputs, int job_count, float *row) {
    int count = shape->input_count;
    for (int i = 0; i < count; i++) {
        float sum = 0;
        float high = inputs[i];
        for (size_t job = 0; job < (size_t)job_count; job++) {
            float value = inputs[job * count + i];
            sum += value;
            high = value > high ? value : high;
        }
        row[i] = sum / (float)job_count;
        row[count + i] = high;
    }
}

static void complete_row(const ForestShape *shape, const float *inputs, int index, float *row) {
    size_t count = shape->input_count;
    memcpy(row + SUMMARIES * count, inputs + index * count, own_jobs(shape) * count * sizeof *row);
}

typedef struct {
    Forest *forest;
    TreeData data;
    TreeOptions options;
    uint64_t seed;
} ForestFit;

static void plant_tree(void *context, int tree, int thread) {
    (void)thread;
    ForestFit *planting = context;
    Rng rng = rng_make(planting->seed, tree);
    planting->forest->trees[tree] = tree_fit(&planting->data, &planting->options, &rng);
}

static void plant(ForestFit *planting, const ForestSettings *settings, int threads) {
    int width = planting->data.feature_count;
    double seen = settings->feature_share > 0 ? settings->feature_share * width : sqrt(width);
    planting->options = (TreeOptions){
        .max_features = (int)ceil(seen),
        .min_leaf = settings->min_leaf,
        .max_depth = settings->max_depth,
        .random_splits = settings->random_splits,
        .bootstrap = settings->bootstrap,
    };
    Threads *team = threads_create(threads);
    threads_run(team, settings->trees, plant_tree, NULL, planting);
    threads_destroy(team);
}

static Forest *forest_new(const ForestShape *shape, int tree_count) {
    Forest *forest = memory_new(1, sizeof *forest);
    *forest = (Forest){*shape, memory_new(tree_count, sizeof(Tree)), tree_count};
    return forest;
}

Forest *forest_fit(const ForestShape *shape, const ForestSettings *settings, const ForestRun *runs,
                   int run_count, const float *class_weights, uint64_t seed, int threads) {
    size_t rows = 0;
    for (int r = 0; r < run_count; r++) {
        rows += row_count(shape, runs[r].job_count);
    }
    int width = row_width(shape);
    float *table = memory_new(rows * width, sizeof *table); // [feature][row]
    float *targets = memory_new(rows * shape->class_count, sizeof *targets);
    float *weights = memory_new(rows, sizeof *weights);
    float *row = memory_new(width, sizeof *row);
    size_t at = 0;
    for (const ForestRun *run = runs; run < runs + run_count; run++) {
        summarise(shape, run->inputs, run->job_count, row);
        for (int i = 0; i < row_count(shape, run->job_count); i++, at++) {
            complete_row(shape, run->inputs, i, row);
            for (int f = 0; f < width; f++) {
                table[f * rows + at] = row[f];
            }
            if (run->labels[i] >= 0) {
                targets[at * shape->class_count + run->labels[i]] = 1;
                weights[at] = class_weights[run->labels[i]];
            }
        }
    }
    ForestFit planting = {
        .forest = forest_new(shape, settings->trees),
        .data = {table, 1, rows, targets, weights, (int)rows, width, shape->class_count},
        .seed = seed,
    };
    plant(&planting, settings, threads);
    free(table);
    free(targets);
    free(weights);
    free(row);
    return planting.forest;
}

void forest_free(Forest *forest) {
    if (forest == NULL) {
        return;
    }
    for (int t = 0; t < forest->tree_count; t++) {
        tree_free(&forest->trees[t]);
    }
    free(forest->trees);
    free(forest);
}

void forest_predict(const Forest *forest, const float *inputs, int job_count,
                    float *probabilities) {
    const ForestShape *shape = &forest->shape;
    float *row = memory_new(row_width(shape), sizeof *row);
    summarise(shape, inputs, job_count, row);
    for (int i = 0; i < row_count(shape, job_count); i++, probabilities += shape->class_count) {
        complete_row(shape, inputs, i, row);
        memset(probabilities, 0, shape->class_count * sizeof *probabilities);
        for (int t = 0; t < forest->tree_count; t++) {
            const float *leaf = tree_predict(&forest->trees[t], row);
            for (int c = 0; c < shape->class_count; c++) {
                probabilities[c] += leaf[c];
            }
        }
        for (int c = 0; c < shape->class_count; c++) {
            probabilities[c] /= (float)forest->tree_count;
        }
    }
    free(row);
}

typedef struct {
    char links[32], thresholds[32], leaves[32];
} TreeNames;

static TreeNames tree_names(int tree) {
    TreeNames names;
    snprintf(names.links, sizeof names.links, "tree.%d.links", tree);
    snprintf(names.thresholds, sizeof names.thresholds, "tree.%d.thresholds", tree);
    snprintf(names.leaves, sizeof names.leaves, "tree.%d.leaves", tree);
    return names;
}

void forest_save(const Forest *forest, ModelFile *file) {
    for (int t = 0; t < forest->tree_count; t++) {
        const Tree *tree = &forest->trees[t];
        int32_t(*links)[2] = memory_new(tree->node_count, sizeof *links);
        float *thresholds = memory_new(tree->node_count, sizeof *thresholds);
        for (int n = 0; n < tree->node_count; n++) {
            links[n][0] = tree->nodes[n].feature;
            links[n][1] = tree->nodes[n].child;
            thresholds[n] = tree->nodes[n].threshold;
        }
        TreeNames names = tree_names(t);
        model_file_add(file, names.links, TENSOR_INT32, tree->node_count, 2, links);
        model_file_add(file, names.thresholds, TENSOR_FLOAT, tree->node_count, 1, thresholds);
        model_file_add(file, names.leaves, TENSOR_FLOAT, tree->leaf_count, tree->output_count,
                       tree->values);
        free(links);
        free(thresholds);
    }
}

static bool load_tree(const ModelFile *file, const ForestShape *shape, int index, Tree *tree,
                      Error *error) {
    TreeNames names = tree_names(index);
    size_t nodes = model_file_rows(file, names.links);
    size_t leaves = model_file_rows(file, names.leaves);
    const int32_t *links = model_file_get(file, names.links, TENSOR_INT32, nodes, 2, error);
    const float *thresholds = model_file_get(file, names.thresholds, TENSOR_FLOAT, nodes, 1, error);
    const float *values =
        model_file_get(file, names.leaves, TENSOR_FLOAT, leaves, shape->class_count, error);
    if (links == NULL || thresholds == NULL || values == NULL) {
        return false;
    }
    *tree = (Tree){memory_new(nodes, sizeof(TreeNode)),
                   memory_copy(values, leaves * shape->class_count, sizeof *values), (int)nodes,
                   (int)leaves, shape->class_count};
    for (size_t n = 0; n < nodes; n++) {
        tree->nodes[n] = (TreeNode){links[2 * n], thresholds[n], links[2 * n + 1]};
    }
    return tree_is_valid(tree, row_width(shape)) || error_fail(error, "tree %d is damaged", index);
}

Forest *forest_load(const ModelFile *file, const ForestShape *shape, int tree_count, Error *error) {
    Forest *forest = forest_new(shape, tree_count);
    for (int t = 0; t < tree_count; t++) {
        if (!load_tree(file, shape, t, &forest->trees[t], error)) {
            forest_free(forest);
            return NULL;
        }
    }
    return forest;
}
