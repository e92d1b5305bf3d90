#include "surrogate/forest.h"

#include "common/tree.h"

#include <math.h>
#include <stdlib.h>

// Categories have no order, so each is given to the trees in several random ones.
enum { CATEGORY_ORDERS = 3, MAX_FEATURES = CATEGORY_ORDERS * SPACE_MAX_PARAMETERS };

enum { FEATURES_TRIED = 16 };

typedef struct {
    double squares; // of the targets about the leaf's mean
    int rows;
    bool settled;
} Leaf;

typedef struct {
    Regressor regressor;
    const Space *space;
    uint64_t order_seed;
    int tree_count, leaf_stride;
    Tree *trees;
    Leaf *leaves; // [tree][leaf]
} Forest;

// Returns the number of features.
static int encode(const Forest *forest, const double *point, float *features) {
    int count = 0;
    for (int i = 0; i < forest->space->count; i++) {
        const Parameter *parameter = &forest->space->parameters[i];
        if (parameter->type != PARAMETER_CATEGORICAL || parameter->value_count <= 2) {
            features[count++] = (float)point[i];
            continue;
        }
        uint64_t category = (uint64_t)((point[i] + 1) * parameter->value_count);
        Rng rng = rng_make(forest->order_seed + i, category);
        for (int order = 0; order < CATEGORY_ORDERS; order++) {
            features[count++] = (float)rng_uniform(&rng);
        }
    }
    return count;
}

static Prediction predict_point(const Forest *forest, const double *point) {
    float features[MAX_FEATURES];
    encode(forest, point, features);
    double sum = 0, squares = 0, open = 0;
    for (int tree = 0; tree < forest->tree_count; tree++) {
        int number = tree_leaf(&forest->trees[tree], features);
        const Leaf *leaf = &forest->leaves[tree * forest->leaf_stride + number];
        double value = forest->trees[tree].values[number];
        sum += value;
        squares += value * value + leaf->squares / leaf->rows;
        open += !leaf->settled;
    }
    double mean = sum / forest->tree_count;
    double variance = (squares / forest->tree_count - mean * mean) * open / forest->tree_count;
    return (Prediction){mean, sqrt(fmax(variance, 1e-12))};
}

static void forest_predict(Regressor *self, const double *points, int count,
                           Prediction *predictions) {
    const Forest *forest = (const Forest *)self;
    for (int i = 0; i < count; i++) {
        predictions[i] = predict_point(forest, &points[i * forest->space->count]);
    }
}

static void forest_settle(Regressor *self, const double *points, int count) {
    Forest *forest = (Forest *)self;
    for (int i = 0; i < count; i++) {
        float features[MAX_FEATURES];
        encode(forest, &points[i * forest->space->count], features);
        for (int tree = 0; tree < forest->tree_count; tree++) {
            int number = tree_leaf(&forest->trees[tree], features);
            forest->leaves[tree * forest->leaf_stride + number].settled = true;
        }
    }
}

static void forest_free(Regressor *self) {
    Forest *forest = (Forest *)self;
    for (int tree = 0; tree < forest->tree_count; tree++) {
        tree_free(&forest->trees[tree]);
    }
    free(forest->trees);
    free(forest->leaves);
    free(self->fitted);
    free(forest);
}

static void grow_trees(Forest *forest, const TreeData *data, Rng *rng) {
    TreeOptions options = {.random_splits = true, .max_features = FEATURES_TRIED};
    for (int tree = 0; tree < forest->tree_count; tree++) {
        forest->trees[tree] = tree_fit(data, &options, rng);
        for (int row = 0; row < data->row_count; row++) {
            int number = tree_leaf(&forest->trees[tree], &data->features[row * data->row_stride]);
            Leaf *leaf = &forest->leaves[tree * forest->leaf_stride + number];
            double residual = data->targets[row] - forest->trees[tree].values[number];
            leaf->squares += residual * residual;
            leaf->rows++;
        }
    }
}

Regressor *forest_regressor_create(const Observations *observations, int tree_count, Rng *rng) {
    int count = observations->count, dimension = observations->space->count;
    Forest *forest = memory_new(1, sizeof *forest);
    *forest = (Forest){
        .regressor = {.warp = warp_make(observations->values, count),
                      .fitted = memory_new(count, sizeof(double)),
                      .predict = forest_predict,
                      .settle = forest_settle,
                      .free = forest_free},
        .space = observations->space,
        .order_seed = rng_next(rng),
        .tree_count = tree_count,
        .leaf_stride = count,
        .trees = memory_new(tree_count, sizeof(Tree)),
        .leaves = memory_new((size_t)tree_count * count, sizeof(Leaf)),
    };
    Regressor *regressor = &forest->regressor;
    // Differences among the better half matter most.
    regressor->warp.bend = 1 / regressor->warp.median;
    size_t stride = (size_t)CATEGORY_ORDERS * dimension;
    float *features = memory_new(count * stride, sizeof(float));
    float *targets = memory_new(count, sizeof(float));
    TreeData data = {features, stride, 1, targets, .row_count = count, .output_count = 1};
    for (int row = 0; row < count; row++) {
        data.feature_count =
            encode(forest, &observations->points[row * dimension], &features[row * stride]);
        regressor->fitted[row] = warp_apply(&regressor->warp, observations->values[row]);
        targets[row] = (float)regressor->fitted[row];
    }
    grow_trees(forest, &data, rng);
    free(features);
    free(targets);
    return regressor;
}
