#include "common/statistics/tree.h"

#include "common/base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BINS = 64 };

// The rows that reach a node, as a range of TreeBuilder.rows.
typedef struct {
    int first, count, depth;
} NodeRows;

typedef struct {
    int feature;
    float threshold;
    double gain;
} NodeSplit;

// A tally is the count and the weight of some rows, then their weighted sum for each output.
enum { TALLY_ROWS, TALLY_WEIGHT, TALLY_SUMS };

typedef struct {
    const TreeData *data;
    const TreeOptions *options;
    Rng *rng;
    Tree tree;
    NodeRows *spans; // by node
    int *rows;
    int *features;  // a permutation, reshuffled as far as each node needs
    float *weights; // by row, with the bootstrap's repeats
    float *column;  // one feature of the node's rows
    int tally_size;
    double *total, *left, *bins; // tallies
} TreeBuilder;

static float feature_value(const TreeData *data, int row, int feature) {
    return data->features[row * data->row_stride + feature * data->feature_stride];
}

static const float *row_targets(const TreeData *data, int row) {
    return &data->targets[(size_t)row * data->output_count];
}

static inline void tally_add(const TreeBuilder *builder, double *tally, int row) {
    const float *targets = row_targets(builder->data, row);
    double weight = builder->weights[row];
    tally[TALLY_ROWS] += 1;
    tally[TALLY_WEIGHT] += weight;
    for (int output = 0; output < builder->data->output_count; output++) {
        tally[TALLY_SUMS + output] += weight * targets[output];
    }
}

// The fall in squared error from splitting the node into `left` and the rest; -1 if not allowed.
static double split_gain(const TreeBuilder *builder) {
    const double *left = builder->left, *total = builder->total;
    int least = builder->options->min_leaf > 1 ? builder->options->min_leaf : 1;
    double right_weight = total[TALLY_WEIGHT] - left[TALLY_WEIGHT];
    if (left[TALLY_ROWS] < least || total[TALLY_ROWS] - left[TALLY_ROWS] < least ||
        right_weight <= 0) {
        return -1;
    }
    double squares = 0;
    for (int i = TALLY_SUMS; i < builder->tally_size; i++) {
        double excess = left[i] * total[TALLY_WEIGHT] - total[i] * left[TALLY_WEIGHT];
        squares += excess * excess;
    }
    return squares / (left[TALLY_WEIGHT] * right_weight * total[TALLY_WEIGHT]);
}

// A threshold in [low, high), whatever the rounding.
static float threshold_between(float low, float high, double share) {
    float threshold = (float)(low + share * ((double)high - low));
    return threshold < high ? threshold : low;
}

// Ascending thresholds between the distinct values of a sample that includes the extremes.
static int sample_thresholds(TreeBuilder *builder, int count, float low, float high,
                             float *thresholds) {
    float sorted[MAX_BINS] = {low, high};
    int size = 2;
    for (int i = 0; i < count && size < MAX_BINS; i++) {
        float value = builder->column[count <= MAX_BINS ? i : rng_below(builder->rng, count)];
        if (value == low || value == high) {
            continue;
        }
        int place = size++;
        for (; sorted[place - 1] > value; place--) {
            sorted[place] = sorted[place - 1];
        }
        sorted[place] = value;
    }
    int found = 0;
    for (int i = 1; i < size; i++) {
        if (sorted[i] > sorted[i - 1]) {
            thresholds[found++] = threshold_between(sorted[i - 1], sorted[i], 0.5);
        }
    }
    return found;
}

// How many of the thresholds lie below the value, without branches that depend on it.
static inline int find_bin(const float *thresholds, int count, float value) {
    int base = 0;
    while (count > 1) {
        int half = count / 2;
        base += (value > thresholds[base + half - 1]) * half;
        count -= half;
    }
    return base + (value > thresholds[base]);
}

// Improves `best` if the feature can. False if it is constant in the node.
static bool try_feature(TreeBuilder *builder, NodeRows span, int feature, NodeSplit *best) {
    const int *rows = &builder->rows[span.first];
    float low = INFINITY, high = -INFINITY;
    for (int i = 0; i < span.count; i++) {
        float value = feature_value(builder->data, rows[i], feature);
        builder->column[i] = value;
        low = value < low ? value : low;
        high = value > high ? value : high;
    }
    if (!(low < high)) {
        return false;
    }
    float thresholds[MAX_BINS];
    int count = 1, size = builder->tally_size;
    thresholds[0] = threshold_between(low, high, rng_uniform(builder->rng));
    if (!builder->options->random_splits) {
        count = sample_thresholds(builder, span.count, low, high, thresholds);
    }
    memset(builder->bins, 0, (size_t)(count + 1) * size * sizeof(double));
    for (int i = 0; i < span.count; i++) {
        int bin = find_bin(thresholds, count, builder->column[i]);
        tally_add(builder, &builder->bins[bin * size], rows[i]);
    }
    memset(builder->left, 0, size * sizeof(double));
    for (int bin = 0; bin < count; bin++) {
        for (int i = 0; i < size; i++) {
            builder->left[i] += builder->bins[bin * size + i];
        }
        double gain = split_gain(builder);
        if (gain > best->gain) {
            *best = (NodeSplit){feature, thresholds[bin], gain};
        }
    }
    return true;
}

static bool targets_differ(const TreeBuilder *builder, NodeRows span) {
    const TreeData *data = builder->data;
    for (int i = span.first + 1; i < span.first + span.count; i++) {
        const float *these = row_targets(data, builder->rows[i]);
        const float *first = row_targets(data, builder->rows[span.first]);
        for (int output = 0; output < data->output_count; output++) {
            if (these[output] != first[output]) {
                return true;
            }
        }
    }
    return false;
}

static NodeSplit find_split(TreeBuilder *builder, NodeRows span) {
    const TreeOptions *options = builder->options;
    NodeSplit best = {.feature = TREE_LEAF, .gain = -1};
    if (span.count < 2 * options->min_leaf || !targets_differ(builder, span) ||
        (options->max_depth > 0 && span.depth >= options->max_depth)) {
        return best;
    }
    int count = builder->data->feature_count;
    int wanted = options->max_features > 0 ? options->max_features : count;
    for (int i = 0; i < count && wanted > 0; i++) {
        int pick = i + rng_below(builder->rng, count - i);
        int feature = builder->features[pick];
        builder->features[pick] = builder->features[i];
        builder->features[i] = feature;
        wanted -= try_feature(builder, span, feature, &best);
    }
    return best;
}

// Moves the rows that go left to the front, and returns how many they are.
static int partition(TreeBuilder *builder, NodeRows span, NodeSplit split) {
    int *rows = &builder->rows[span.first];
    int left = 0;
    for (int i = 0; i < span.count; i++) {
        int row = rows[i];
        rows[i] = rows[left];
        rows[left] = row;
        left += feature_value(builder->data, row, split.feature) <= split.threshold;
    }
    return left;
}

static void grow_node(TreeBuilder *builder, int node) {
    Tree *tree = &builder->tree;
    NodeRows span = builder->spans[node];
    memset(builder->total, 0, builder->tally_size * sizeof(double));
    for (int i = 0; i < span.count; i++) {
        tally_add(builder, builder->total, builder->rows[span.first + i]);
    }
    NodeSplit split = find_split(builder, span);
    if (split.feature == TREE_LEAF) {
        float *values = &tree->values[(size_t)tree->leaf_count * tree->output_count];
        for (int output = 0; output < tree->output_count && span.count > 0; output++) {
            values[output] =
                (float)(builder->total[TALLY_SUMS + output] / builder->total[TALLY_WEIGHT]);
        }
        tree->nodes[node] = (TreeNode){TREE_LEAF, 0, tree->leaf_count++};
        return;
    }
    int left = partition(builder, span, split);
    tree->nodes[node] = (TreeNode){split.feature, split.threshold, tree->node_count};
    builder->spans[tree->node_count++] = (NodeRows){span.first, left, span.depth + 1};
    builder->spans[tree->node_count++] =
        (NodeRows){span.first + left, span.count - left, span.depth + 1};
}

// Fills `rows` and `weights`, and returns the number of rows that count.
static int draw_rows(TreeBuilder *builder) {
    const TreeData *data = builder->data;
    int eligible = 0, drawn = 0;
    for (int row = 0; row < data->row_count; row++) {
        if (!data->weights || data->weights[row] > 0) {
            builder->rows[eligible++] = row;
        }
    }
    for (int i = 0; i < eligible; i++) {
        int row =
            builder->rows[builder->options->bootstrap ? rng_below(builder->rng, eligible) : i];
        builder->weights[row] += data->weights ? data->weights[row] : 1;
    }
    for (int row = 0; row < data->row_count; row++) {
        if (builder->weights[row] > 0) {
            builder->rows[drawn++] = row;
        }
    }
    return drawn;
}

Tree tree_fit(const TreeData *data, const TreeOptions *options, Rng *rng) {
    size_t room = (size_t)data->row_count + 1;
    int tally_size = TALLY_SUMS + data->output_count;
    double *tallies = memory_new((size_t)(MAX_BINS + 2) * tally_size, sizeof(double));
    TreeBuilder builder = {
        .data = data,
        .options = options,
        .rng = rng,
        .tree = {.nodes = memory_new(2 * room, sizeof(TreeNode)),
                 .values = memory_new(room * data->output_count, sizeof(float)),
                 .node_count = 1,
                 .output_count = data->output_count},
        .spans = memory_new(2 * room, sizeof(NodeRows)),
        .rows = memory_new(room, sizeof(int)),
        .features = memory_new(data->feature_count, sizeof(int)),
        .weights = memory_new(room, sizeof(float)),
        .column = memory_new(room, sizeof(float)),
        .tally_size = tally_size,
        .total = tallies,
        .left = tallies + tally_size,
        .bins = tallies + 2 * tally_size,
    };
    for (int feature = 0; feature < data->feature_count; feature++) {
        builder.features[feature] = feature;
    }
    builder.spans[0].count = draw_rows(&builder);
    for (int node = 0; node < builder.tree.node_count; node++) {
        grow_node(&builder, node);
    }
    Tree tree = builder.tree;
    tree.nodes = memory_resize(tree.nodes, tree.node_count, sizeof(TreeNode));
    tree.values =
        memory_resize(tree.values, (size_t)tree.leaf_count * tree.output_count, sizeof(float));
    free(tallies);
    free(builder.spans);
    free(builder.rows);
    free(builder.features);
    free(builder.weights);
    free(builder.column);
    return tree;
}

void tree_free(Tree *tree) {
    free(tree->nodes);
    free(tree->values);
    *tree = (Tree){0};
}

bool tree_is_valid(const Tree *tree, int feature_count) {
    for (int i = 0; i < tree->node_count; i++) {
        TreeNode node = tree->nodes[i];
        bool valid = node.feature == TREE_LEAF
                         ? node.child >= 0 && node.child < tree->leaf_count
                         : node.feature >= 0 && node.feature < feature_count && node.child > i &&
                               node.child < tree->node_count - 1;
        if (!valid) {
            return false;
        }
    }
    return tree->node_count > 0 && tree->output_count > 0;
}
