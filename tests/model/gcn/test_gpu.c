// The CUDA back end against the portable kernels. Skipped without a CUDA build and a GPU.
#include "model/gpu/attach.h"
#include "tests/model/gcn/network_reference.h"
#include "tests/support/testing.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const int MIXED_GRAPHS[PROBLEM_GRAPHS] = {57, 1, 26};
static const float CLASS_WEIGHTS[] = {0.2F, 1, 3};

static GcnShape rich_shape(GcnLevel level, int width) {
    return (GcnShape){5, width, 3, 2, level, GCN_EDGES_SEPARATE, GCN_SKIP_LEARNED, GCN_POOL_BOTH,
                      9};
}

static Gcn *twin_on_gpu(const NetworkProblem *problem) {
    Gcn *twin = gcn_create(&problem->shape, 1, 1);
    gpu_attach(twin);
    gcn_set_weights(twin, problem->weights);
    gcn_bind(twin, problem->graphs, PROBLEM_GRAPHS, problem->runs, problem->run_count);
    return twin;
}

static void assert_near(const float *actual, const float *expected, size_t count, double share) {
    double difference = 0;
    double length = 0;
    for (size_t i = 0; i < count; i++) {
        difference += pow((double)actual[i] - expected[i], 2);
        length += pow(expected[i], 2);
    }
    assert_close(sqrt(difference), 0, share * sqrt(length));
}

static void assert_tensors_near(const Gcn *gcn, const float *actual, const float *expected,
                                double share) {
    int count = 0;
    const GcnTensor *tensors = gcn_tensors(gcn, &count);
    for (const GcnTensor *tensor = tensors; tensor < tensors + count; tensor++) {
        assert_near(actual + tensor->offset, expected + tensor->offset,
                    (size_t)tensor->rows * tensor->columns, share);
    }
}

static void assert_agrees(GcnShape shape, const int *job_counts, int run_count) {
    NetworkProblem problem = problem_make(shape, job_counts, run_count, 2);
    Gcn *networks[] = {problem.gcn, twin_on_gpu(&problem)};
    size_t values = 0;
    for (int run = 0; run < run_count; run++) {
        values += (size_t)problem_sample_count(&problem, run) * shape.class_count;
    }
    const GcnTraining training = {.class_weights = CLASS_WEIGHTS};
    double losses[2];
    float *gradients[2];
    float *probabilities[2];
    for (int i = 0; i < 2; i++) {
        gradients[i] = memory_new(gcn_weight_count(problem.gcn), sizeof(float));
        probabilities[i] = memory_new(values, sizeof(float));
        losses[i] = gcn_gradient(networks[i], problem.batch, run_count, &training, gradients[i]);
        gcn_predict(networks[i], problem.batch, run_count, probabilities[i]);
    }
    assert_close(losses[1], losses[0], 1e-4 * losses[0]);
    assert_near(probabilities[1], probabilities[0], values, 1e-4);
    assert_tensors_near(problem.gcn, gradients[1], gradients[0], 1e-3);
    for (int i = 0; i < 2; i++) {
        free(gradients[i]);
        free(probabilities[i]);
    }
    gcn_destroy(networks[1]);
    problem_release(&problem);
}

TEST(every_architecture_agrees) {
    static const int widths[] = {7, 16, 33, 64, 130};
    for (int i = 0; i < 2 * 4 * 3 * 4; i++) {
        GcnShape shape = {.feature_count = 1 + i % 23,
                          .hidden_size = widths[i % COUNT_OF(widths)],
                          .class_count = 2 + i / 5 % 2,
                          .layer_count = 1 + i / 7 % 3,
                          .level = i % 2,
                          .edges = i / 2 % 4,
                          .skip = i / 8 % 3,
                          .pooling = i / 24,
                          .vector_count = i % 3 ? 9 : 0};
        if (shape.level == GCN_NODE_LEVEL || shape.pooling != GCN_POOL_NONE) {
            assert_agrees(shape, MIXED_GRAPHS, 8);
        }
    }
}

TEST(a_batch_that_goes_in_pieces_agrees) {
    GcnShape shape = {.feature_count = 3, .hidden_size = 256, .class_count = 3, .layer_count = 1};
    assert_agrees(shape, (int[]){5000, 4000, 3000}, 36);
}

static void train(Gcn *gcn, const NetworkProblem *problem, const GcnTraining *training,
                  float *weights) {
    for (int step = 0; step < 6; step++) {
        gcn_step(gcn, problem->batch + step, 3 + step, training);
    }
    gcn_get_weights(gcn, weights);
}

TEST(steps_of_adam_agree_and_repeat) {
    NetworkProblem problem = problem_make(rich_shape(GCN_NODE_LEVEL, 20), MIXED_GRAPHS, 16, 1);
    const GcnTraining training = {
        .adam = {.learning_rate = 0.01, .weight_decay = 0.01, .max_norm = 0.5}};
    size_t count = gcn_weight_count(problem.gcn);
    float *weights = memory_new(3 * count, sizeof(float));
    train(problem.gcn, &problem, &training, weights);
    for (int i = 1; i < 3; i++) {
        Gcn *twin = twin_on_gpu(&problem);
        train(twin, &problem, &training, weights + i * count);
        gcn_destroy(twin);
    }
    assert_tensors_near(problem.gcn, weights + count, weights, 1e-3);
    assert_memory_equal(weights + count, weights + 2 * count, count * sizeof(float));
    free(weights);
    problem_release(&problem);
}

// The GPU draws its own masks, so the check is of its gradient against its own loss.
TEST(the_gradient_through_dropout_matches_differences) {
    NetworkProblem problem = problem_make(rich_shape(GCN_NODE_LEVEL, 24), MIXED_GRAPHS, 12, 1);
    Gcn *twin = twin_on_gpu(&problem);
    const GcnTraining training = {.dropout = 0.4F, .layer_dropout = 0.3F, .vector_dropout = 0.5F};
    int count = gcn_weight_count(twin);
    float *direction = memory_new(count, sizeof(float));
    float *moved = memory_new(count, sizeof(float));
    double plain = gcn_gradient(twin, problem.batch, 12, &(GcnTraining){0}, direction);
    assert_true(fabs(gcn_gradient(twin, problem.batch, 12, &training, direction) - plain) > 1e-3);
    double slope = 0;
    for (int i = 0; i < count; i++) {
        slope += pow(direction[i], 2);
    }
    double step = 1e-3 / sqrt(slope);
    double rise = 0;
    for (int sign = -1; sign <= 1; sign += 2) {
        for (int i = 0; i < count; i++) {
            moved[i] = (float)(problem.weights[i] + sign * step * direction[i]);
        }
        gcn_set_weights(twin, moved);
        rise += sign * gcn_gradient(twin, problem.batch, 12, &training, moved);
    }
    assert_close(rise / (2 * step), slope, 0.02 * slope);
    free(direction);
    free(moved);
    gcn_destroy(twin);
    problem_release(&problem);
}

int main(void) {
    Error error;
    if (!gpu_prepare(&error)) {
        printf("SKIPPED: %s\n", error.message);
        return EXIT_SKIPPED;
    }
    setenv("WFHPS_KERNELS", "portable", true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_architecture_agrees),
        cmocka_unit_test(a_batch_that_goes_in_pieces_agrees),
        cmocka_unit_test(steps_of_adam_agree_and_repeat),
        cmocka_unit_test(the_gradient_through_dropout_matches_differences),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
