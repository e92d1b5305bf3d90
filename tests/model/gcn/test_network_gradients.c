// The network's gradients against finite differences.
#include "tests/model/gcn/network_reference.h"
#include "tests/support/testing.h"

#include <math.h>
#include <stdlib.h>

static const float CLASS_WEIGHTS[] = {0.5F, 2, 1.25F};
static const int SMALL_GRAPHS[PROBLEM_GRAPHS] = {7, 1, 4};

enum { SHAPE_COUNT = 2 * 4 * 3 * 4 };

// Every combination of level, edges, skip and pooling, with the sizes varying among them.
static GcnShape shape_number(int index) {
    GcnShape shape = {.feature_count = 3,
                      .hidden_size = index % 7 == 0 ? 17 : 5,
                      .class_count = 2 + index / 5 % 2,
                      .layer_count = 1 + index % 3,
                      .level = index % 2,
                      .edges = index / 2 % 4,
                      .skip = index / 8 % 3,
                      .pooling = index / 24,
                      .vector_count = index % 5};
    if (shape.level == GCN_GRAPH_LEVEL && shape.pooling == GCN_POOL_NONE) {
        shape.pooling = GCN_POOL_MEAN;
    }
    return shape;
}

// The slope of the reference's loss in `value`, which is one of its inputs.
static double slope_in(float *value, const NetworkProblem *problem, int run_count,
                       const float *class_weights, const float *edge_weights) {
    float middle = *value;
    float high = middle + 1e-6F;
    float low = middle - 1e-6F;
    *value = high;
    double rise = reference_loss(problem, run_count, class_weights, edge_weights);
    *value = low;
    rise -= reference_loss(problem, run_count, class_weights, edge_weights);
    *value = middle;
    return rise / ((double)high - low);
}

// Checks a spread of up to twelve values in each tensor.
static void check_weight_gradient(GcnShape shape, const int *job_counts, int run_count) {
    NetworkProblem problem = problem_make(shape, job_counts, run_count, 1);
    GcnTraining training = {.class_weights = CLASS_WEIGHTS};
    float *gradient = memory_new(gcn_weight_count(problem.gcn), sizeof *gradient);
    assert_close(gcn_gradient(problem.gcn, problem.batch, run_count, &training, gradient),
                 reference_loss(&problem, run_count, CLASS_WEIGHTS, NULL), 1e-5);
    int count;
    const GcnTensor *tensors = gcn_tensors(problem.gcn, &count);
    for (const GcnTensor *tensor = tensors; tensor < tensors + count; tensor++) {
        int size = tensor->rows * tensor->columns;
        for (int i = tensor->offset + size - 1; i >= tensor->offset; i -= 1 + size / 12) {
            assert_close(gradient[i],
                         slope_in(&problem.weights[i], &problem, run_count, CLASS_WEIGHTS, NULL),
                         2e-5);
        }
    }
    free(gradient);
    problem_release(&problem);
}

TEST(every_shape_has_the_right_gradient) {
    for (int i = 0; i < SHAPE_COUNT; i++) {
        check_weight_gradient(shape_number(i), SMALL_GRAPHS, 5);
    }
}

TEST(gradients_add_up_over_tiles_and_shards) {
    GcnShape shape = {3, 3, 2, 2, GCN_NODE_LEVEL, GCN_EDGES_BOTH, GCN_SKIP_IDENTITY, GCN_POOL_BOTH,
                      4};
    check_weight_gradient(shape, (int[]){410, 9, 30}, 6);
}

// The loss after moving one tensor along the gradient. Until a step is taken, the masks stay.
static double loss_along(NetworkProblem *problem, const GcnTraining *training,
                         const GcnTensor *tensor, const float *direction, double distance) {
    float *moved = memory_copy(problem->weights, gcn_weight_count(problem->gcn), sizeof *moved);
    for (int i = tensor->offset; i < tensor->offset + tensor->rows * tensor->columns; i++) {
        moved[i] += (float)(distance * direction[i]);
    }
    gcn_set_weights(problem->gcn, moved);
    double loss = gcn_gradient(problem->gcn, problem->batch, problem->run_count, training, moved);
    free(moved);
    return loss;
}

static void check_dropout_gradient(GcnLevel level, GcnSkip skip) {
    GcnShape shape = {6, 20, 3, 2, level, GCN_EDGES_SEPARATE, skip, GCN_POOL_BOTH, 5};
    NetworkProblem problem = problem_make(shape, (int[]){12, 5, 9}, 9, 1);
    GcnTraining training = {.dropout = 0.4F, .layer_dropout = 0.3F, .vector_dropout = 0.5F};
    float *gradient = memory_new(gcn_weight_count(problem.gcn), sizeof *gradient);
    double loss = gcn_gradient(problem.gcn, problem.batch, problem.run_count, &training, gradient);
    assert_true(fabs(loss - reference_loss(&problem, problem.run_count, NULL, NULL)) > 1e-3);
    int count;
    const GcnTensor *tensors = gcn_tensors(problem.gcn, &count);
    for (const GcnTensor *tensor = tensors; tensor < tensors + count; tensor++) {
        double length = 0;
        for (int i = 0; i < tensor->rows * tensor->columns; i++) {
            length = hypot(length, gradient[tensor->offset + i]);
        }
        const double step = 2e-3;
        double rise = loss_along(&problem, &training, tensor, gradient, step / length) -
                      loss_along(&problem, &training, tensor, gradient, -step / length);
        assert_close(rise / (2 * step), length, 0.05 * length);
    }
    free(gradient);
    problem_release(&problem);
}

TEST(gradients_pass_through_dropout) {
    check_dropout_gradient(GCN_NODE_LEVEL, GCN_SKIP_IDENTITY);
    check_dropout_gradient(GCN_GRAPH_LEVEL, GCN_SKIP_LEARNED);
}

static void check_probe(GcnShape shape) {
    enum { JOBS = 7, FEATURES = 3, MAX_EDGES = 2 * JOBS, MAX_CLASSES = 3 };
    NetworkProblem problem = problem_make(shape, SMALL_GRAPHS, 1, 1);
    float edge_weights[MAX_EDGES];
    for (int i = 0; i < MAX_EDGES; i++) {
        edge_weights[i] = 0.1F + 0.13F * (float)i;
    }
    float probabilities[JOBS * MAX_CLASSES];
    float by_feature[JOBS * FEATURES];
    float by_edge[MAX_EDGES];
    GcnProbe probe = {
        0,      problem.features[0], edge_weights, problem.labels[0], probabilities, by_feature,
        by_edge};
    assert_close(gcn_probe(problem.gcn, &probe), reference_loss(&problem, 1, NULL, edge_weights),
                 1e-5);
    double expected[JOBS * MAX_CLASSES];
    reference_predict(&problem, 0, edge_weights, expected);
    for (int i = 0; i < problem_sample_count(&problem, 0) * shape.class_count; i++) {
        assert_close(probabilities[i], expected[i], 1e-5);
    }
    for (int i = 0; i < JOBS * FEATURES; i++) {
        assert_close(by_feature[i],
                     slope_in(&problem.features[0][i], &problem, 1, NULL, edge_weights), 2e-5);
    }
    assert_true(problem.graphs[0].edge_count > 2);
    for (int i = 0; i < problem.graphs[0].edge_count; i++) {
        assert_close(by_edge[i], slope_in(&edge_weights[i], &problem, 1, NULL, edge_weights), 2e-5);
    }
    problem_release(&problem);
}

TEST(a_probe_gives_the_gradients_of_features_and_edges) {
    for (int i = 0; i < SHAPE_COUNT; i++) {
        check_probe(shape_number(i));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_shape_has_the_right_gradient),
        cmocka_unit_test(gradients_add_up_over_tiles_and_shards),
        cmocka_unit_test(gradients_pass_through_dropout),
        cmocka_unit_test(a_probe_gives_the_gradients_of_features_and_edges),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
