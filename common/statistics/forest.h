// An ensemble of decision trees: what the search's surrogate and the workflow classifier share.
#pragma once

#include "common/statistics/tree.h"

typedef struct {
    Tree *trees;
    int tree_count;
} Forest;

// Room for trees that the caller fits or loads one by one.
Forest forest_make(int tree_count);
// Each tree has a random stream of its own, so the result does not depend on the number of threads.
Forest forest_fit(const TreeData *data, const TreeOptions *options, int tree_count, uint64_t seed,
                  int threads);
void forest_free(Forest *forest);

// Writes the mean over the trees of each output, for a row with its features side by side.
void forest_predict(const Forest *forest, const float *row, float *outputs);
