#include "model/workflow/detector/forest_classifier.h"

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

static TreeOptions tree_options(const ForestSettings *settings, int width) {
    double seen = settings->feature_share > 0 ? settings->feature_share * width : sqrt(width);
    return (TreeOptions){
        .max_features = (int)ceil(seen),
        .min_leaf = settings->min_leaf,
        .max_depth = settings->max_depth,
        .random_splits = settings->random_splits,
        .bootstrap = settings->bootstrap,
    };
}

static ForestClassifier *classifier_new(const ForestShape *shape, Forest forest) {
    return memory_copy(&(ForestClassifier){*shape, forest}, 1, sizeof(ForestClassifier));
}

ForestClassifier *forest_classifier_fit(const ForestShape *shape, const ForestSettings *settings,
                                        const ForestRun *runs, int run_count,
                                        const float *class_weights, uint64_t seed, int threads) {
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
    TreeData data = {table, 1, rows, targets, weights, (int)rows, width, shape->class_count};
    TreeOptions options = tree_options(settings, width);
    Forest forest = forest_fit(&data, &options, settings->trees, seed, threads);
    free(table);
    free(targets);
    free(weights);
    free(row);
    return classifier_new(shape, forest);
}

void forest_classifier_free(ForestClassifier *classifier) {
    if (classifier != NULL) {
        forest_free(&classifier->forest);
        free(classifier);
    }
}

void forest_classifier_predict(const ForestClassifier *classifier, const float *inputs,
                               int job_count, float *probabilities) {
    const ForestShape *shape = &classifier->shape;
    float *row = memory_new(row_width(shape), sizeof *row);
    summarise(shape, inputs, job_count, row);
    for (int i = 0; i < row_count(shape, job_count); i++, probabilities += shape->class_count) {
        complete_row(shape, inputs, i, row);
        forest_predict(&classifier->forest, row, probabilities);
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

void forest_classifier_save(const ForestClassifier *classifier, ModelFile *file) {
    for (int t = 0; t < classifier->forest.tree_count; t++) {
        const Tree *tree = &classifier->forest.trees[t];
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

ForestClassifier *forest_classifier_load(const ModelFile *file, const ForestShape *shape,
                                         int tree_count, Error *error) {
    ForestClassifier *classifier = classifier_new(shape, forest_make(tree_count));
    for (int t = 0; t < tree_count; t++) {
        if (!load_tree(file, shape, t, &classifier->forest.trees[t], error)) {
            forest_classifier_free(classifier);
            return NULL;
        }
    }
    return classifier;
}
