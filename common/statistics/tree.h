// The one decision-tree learner. It minimises weighted squared error summed over the outputs, which
// for one-hot targets is the Gini criterion, with class probabilities in the leaves.
#pragma once

#include "common/base/rng.h"

#include <stdbool.h>

typedef struct {
    // Finite. Row r's feature f is at [r * row_stride + f * feature_stride], so either layout
    // serves; large tables learn faster with a feature's values side by side.
    const float *features;
    size_t row_stride, feature_stride;
    const float *targets; // [row][output]
    const float *weights; // NULL for equal ones; rows of weight 0 are left out
    int row_count, feature_count, output_count;
} TreeData;

// Start from {0}: a full tree of the best splits over all features and rows.
typedef struct {
    int max_features;   // varying features tried for each split; 0 for all
    int min_leaf;       // rows
    int max_depth;      // 0 for no limit
    bool random_splits; // one uniform threshold a feature, as in extra trees
    bool bootstrap;     // draw the rows with replacement
} TreeOptions;

enum { TREE_LEAF = -1 };

typedef struct {
    int32_t feature; // or TREE_LEAF
    float threshold; // values at or below it go to `child`, the others to `child + 1`
    int32_t child;   // in a leaf: its number
} TreeNode;

// Plain arrays that can be saved. The root is node 0, and children follow their parent.
typedef struct {
    TreeNode *nodes;
    float *values; // [leaf][output]: the weighted mean of the targets
    int node_count, leaf_count, output_count;
} Tree;

// Shares no state, so trees may grow on several threads. In a node of up to 64 rows the best split
// is exact; larger ones try the thresholds between 64 of their rows.
Tree tree_fit(const TreeData *data, const TreeOptions *options, Rng *rng);
void tree_free(Tree *tree);

// Whether a tree that was read from a file is safe to use on rows of this many features.
bool tree_is_valid(const Tree *tree, int feature_count);

// The number of the leaf that a row, with its features side by side, falls in.
static inline int tree_leaf(const Tree *tree, const float *row) {
    const TreeNode *node = tree->nodes;
    while (node->feature != TREE_LEAF) {
        node = &tree->nodes[node->child + (row[node->feature] > node->threshold)];
    }
    return node->child;
}

// One value for each output, owned by the tree.
static inline const float *tree_predict(const Tree *tree, const float *row) {
    return &tree->values[(size_t)tree_leaf(tree, row) * tree->output_count];
}
