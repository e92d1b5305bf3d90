#include "model/kernels/kernels.h"
#include "tests/model/gcn/network_reference.h"
#include "tests/support/testing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const GcnShape PAPER = {
    .feature_count = 22, .hidden_size = 16, .class_count = 2, .layer_count = 2};
static const int MIXED_GRAPHS[PROBLEM_GRAPHS] = {57, 7, 26};

static GcnShape rich_shape(GcnLevel level, int width) {
    return (GcnShape){5, width, 4, 2, level, GCN_EDGES_SEPARATE, GCN_SKIP_LEARNED, GCN_POOL_BOTH,
                      9};
}

static float *predict_all(const NetworkProblem *problem) {
    size_t samples = 0;
    for (int run = 0; run < problem->run_count; run++) {
        samples += problem_sample_count(problem, run);
    }
    float *probabilities = memory_new(samples * problem->shape.class_count, sizeof(float));
    gcn_predict(problem->gcn, problem->batch, problem->run_count, probabilities);
    return probabilities;
}

static void assert_predicts_as_reference(const NetworkProblem *problem) {
    float *probabilities = predict_all(problem);
    const float *next = probabilities;
    for (int run = 0; run < problem->run_count; run++) {
        int count = problem_sample_count(problem, run) * problem->shape.class_count;
        double *expected = memory_new(count, sizeof *expected);
        reference_predict(problem, run, NULL, expected);
        for (int i = 0; i < count; i++) {
            assert_close(*next++, expected[i], 2e-5);
        }
        free(expected);
    }
    free(probabilities);
}

static void check_prediction(GcnShape shape, const int *job_counts, int run_count, int threads) {
    NetworkProblem problem = problem_make(shape, job_counts, run_count, threads);
    assert_predicts_as_reference(&problem);
    problem_release(&problem);
}

TEST(the_published_model_has_its_eight_tensors) {
    static const char *const names[] = {"layer1.weight", "layer1.bias", "layer2.weight",
                                        "layer2.bias",   "head.job",    "head.bias",
                                        "output.weight", "output.bias"};
    Gcn *gcn = gcn_create(&PAPER, 1, 1);
    int count;
    const GcnTensor *tensors = gcn_tensors(gcn, &count);
    assert_int_equal(count, COUNT_OF(names));
    int offset = 0;
    for (int i = 0; i < count; i++) {
        assert_string_equal(tensors[i].name, names[i]);
        assert_int_equal(tensors[i].offset, offset);
        offset += tensors[i].rows * tensors[i].columns;
    }
    assert_int_equal(offset, 23 * 16 + 2 * 17 * 16 + 17 * 2);
    assert_int_equal(gcn_weight_count(gcn), offset);
    gcn_destroy(gcn);
}

TEST(predictions_match_the_reference_at_awkward_widths) {
    static const int widths[] = {1, 15, 33, 80, 128};
    for (int i = 0; i < COUNT_OF(widths); i++) {
        check_prediction(rich_shape(i % 2, widths[i]), (int[]){11, 1, 6}, 4, 1);
    }
    GcnShape many_classes = PAPER;
    many_classes.class_count = 33;
    check_prediction(many_classes, MIXED_GRAPHS, 3, 1);
}

TEST(predictions_keep_their_order_over_tiles_and_threads) {
    check_prediction(rich_shape(GCN_NODE_LEVEL, 6), MIXED_GRAPHS, 70, 3);
    check_prediction(rich_shape(GCN_GRAPH_LEVEL, 6), (int[]){1, 2, 3}, 900, 3);
    check_prediction(rich_shape(GCN_NODE_LEVEL, 6), (int[]){5000, 1, 130}, 3, 2);
}

// Returns the last loss, and leaves the trained weights in the problem.
static double train(NetworkProblem *problem, const GcnTraining *training, int steps) {
    double loss = NAN;
    for (int step = 0; step < steps; step++) {
        loss = gcn_step(problem->gcn, problem->batch, problem->run_count, training);
    }
    gcn_get_weights(problem->gcn, problem->weights);
    return loss;
}

static void check_learning(GcnPrecision precision) {
    NetworkProblem problem = problem_make(rich_shape(GCN_NODE_LEVEL, 20), (int[]){9, 4, 6}, 6, 1);
    GcnTraining training = {.adam = {.learning_rate = 0.02, .weight_decay = 1e-5},
                            .precision = precision};
    assert_true(train(&problem, &training, 1) > 1);
    assert_true(train(&problem, &training, 100) < 0.02);
    assert_predicts_as_reference(&problem);
    problem_release(&problem);
}

TEST(training_learns_random_labels_by_heart) {
    check_learning(GCN_FLOAT32);
    check_learning(GCN_BFLOAT16);
}

static void check_threads(GcnPrecision precision) {
    GcnTraining training = {.adam = {.learning_rate = 0.01},
                            .dropout = 0.3F,
                            .layer_dropout = 0.1F,
                            .vector_dropout = 0.2F,
                            .precision = precision};
    NetworkProblem alone = problem_make(rich_shape(GCN_NODE_LEVEL, 10), MIXED_GRAPHS, 120, 1);
    double loss = train(&alone, &training, 3);
    for (int threads = 2; threads <= 5; threads += 3) {
        NetworkProblem team = problem_make(alone.shape, MIXED_GRAPHS, 120, threads);
        assert_close(train(&team, &training, 3), loss, 0);
        assert_memory_equal(team.weights, alone.weights,
                            gcn_weight_count(alone.gcn) * sizeof(float));
        problem_release(&team);
    }
    problem_release(&alone);
}

TEST(threads_change_no_bit_of_the_result) {
    check_threads(GCN_FLOAT32);
    check_threads(GCN_BFLOAT16);
}

static float *gradient_in(const NetworkProblem *problem, GcnPrecision precision) {
    float *gradient = memory_new(gcn_weight_count(problem->gcn), sizeof *gradient);
    GcnTraining training = {.dropout = 0.2F, .layer_dropout = 0.1F, .precision = precision};
    gcn_gradient(problem->gcn, problem->batch, problem->run_count, &training, gradient);
    return gradient;
}

static double relative_distance(const GcnTensor *tensor, const float *values, const float *truth) {
    double distance = 0;
    double length = 0;
    for (int i = tensor->offset; i < tensor->offset + tensor->rows * tensor->columns; i++) {
        distance += pow(values[i] - truth[i], 2);
        length += pow(truth[i], 2);
    }
    return sqrt(distance / length);
}

// Rounding flips a few ReLUs, which moves a gradient by more than the rounding itself.
static void check_bfloat16_gradient(GcnShape shape) {
    NetworkProblem problem = problem_make(shape, MIXED_GRAPHS, 30, 1);
    float *exact = gradient_in(&problem, GCN_FLOAT32);
    float *rounded = gradient_in(&problem, GCN_BFLOAT16);
    int count;
    const GcnTensor *tensors = gcn_tensors(problem.gcn, &count);
    for (int i = 0; i < count; i++) {
        double distance = relative_distance(&tensors[i], rounded, exact);
        assert_close(distance, 0, 0.15);
        assert_int_equal(distance > 0, kernels_bfloat16(kernels_get()) != NULL);
    }
    // Nothing that was rounded is left for the next use in float32.
    assert_predicts_as_reference(&problem);
    float *again = gradient_in(&problem, GCN_FLOAT32);
    assert_memory_equal(again, exact, gcn_weight_count(problem.gcn) * sizeof *exact);
    free(again);
    free(rounded);
    free(exact);
    problem_release(&problem);
}

TEST(bfloat16_nearly_finds_the_gradient_or_gives_way_to_float32) {
    check_bfloat16_gradient(PAPER);
    check_bfloat16_gradient(rich_shape(GCN_GRAPH_LEVEL, 33));
    GcnShape many_features = rich_shape(GCN_NODE_LEVEL, 7);
    many_features.feature_count = 131;
    many_features.skip = GCN_SKIP_IDENTITY;
    check_bfloat16_gradient(many_features);
}

// Neighbours in the batch are read in place at first, and copied once they are out of order.
static void check_input_cache(GcnShape shape, GcnPrecision precision) {
    NetworkProblem problem = problem_make(shape, MIXED_GRAPHS, 12, 1);
    problem.batch[7] = 2;
    float *uncached = gradient_in(&problem, precision);
    GcnInputCache *cache = gcn_input_cache_create(problem.gcn, precision, false);
    assert_true(cache != NULL);
    assert_true(gcn_input_cache_create(problem.gcn, GCN_FLOAT32, true) == NULL);
    gcn_use_input_cache(problem.gcn, cache);
    if (precision == GCN_FLOAT32) {
        problem.features[2][0] = NAN; // shows whether the cache is read
    }
    float *cached = gradient_in(&problem, precision);
    assert_memory_equal(cached, uncached, gcn_weight_count(problem.gcn) * sizeof *cached);
    free(cached);
    free(uncached);
    problem_release(&problem);
    gcn_input_cache_destroy(cache);
}

TEST(the_input_cache_changes_no_bit_of_the_gradient) {
    for (GcnPrecision precision = GCN_FLOAT32; precision <= GCN_BFLOAT16; precision++) {
        check_input_cache(PAPER, precision);
        check_input_cache(rich_shape(GCN_NODE_LEVEL, 33), precision);
        check_input_cache(rich_shape(GCN_GRAPH_LEVEL, 7), precision);
    }
}

TEST(each_step_draws_new_masks) {
    NetworkProblem problem = problem_make(PAPER, MIXED_GRAPHS, 3, 1);
    GcnTraining frozen = {.adam = {.learning_rate = 0}};
    assert_close(train(&problem, &frozen, 1), train(&problem, &frozen, 1), 0);
    frozen.dropout = 0.5F;
    double first = train(&problem, &frozen, 1);
    assert_true(train(&problem, &frozen, 1) != first);
    problem_release(&problem);
}

TEST(a_batch_without_labels_changes_nothing) {
    NetworkProblem problem = problem_make(PAPER, MIXED_GRAPHS, 3, 1);
    for (int run = 0; run < problem.run_count; run++) {
        problem.runs[run].labels = NULL;
    }
    gcn_bind(problem.gcn, problem.graphs, PROBLEM_GRAPHS, problem.runs, problem.run_count);
    GcnTraining training = {.adam = {.learning_rate = 0.1, .weight_decay = 0.1}};
    assert_close(gcn_step(problem.gcn, problem.batch, problem.run_count, &training), 0, 0);
    assert_close(gcn_step(problem.gcn, problem.batch, 0, &training), 0, 0);
    assert_predicts_as_reference(&problem);
    problem_release(&problem);
}

static void check_divergence(GcnPrecision precision) {
    NetworkProblem problem = problem_make(rich_shape(GCN_NODE_LEVEL, 10), MIXED_GRAPHS, 6, 1);
    GcnTraining training = {.adam = {.learning_rate = 0.01}, .precision = precision};
    problem.features[2][0] = NAN;
    assert_true(isnan(gcn_step(problem.gcn, problem.batch, problem.run_count, &training)));
    problem.features[2][0] = 0;
    gcn_set_weights(problem.gcn, problem.weights);
    assert_predicts_as_reference(&problem);
    problem_release(&problem);
}

TEST(divergence_shows_and_good_weights_undo_it) {
    check_divergence(GCN_FLOAT32);
    check_divergence(GCN_BFLOAT16);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_published_model_has_its_eight_tensors),
        cmocka_unit_test(predictions_match_the_reference_at_awkward_widths),
        cmocka_unit_test(predictions_keep_their_order_over_tiles_and_threads),
        cmocka_unit_test(training_learns_random_labels_by_heart),
        cmocka_unit_test(threads_change_no_bit_of_the_result),
        cmocka_unit_test(bfloat16_nearly_finds_the_gradient_or_gives_way_to_float32),
        cmocka_unit_test(the_input_cache_changes_no_bit_of_the_gradient),
        cmocka_unit_test(each_step_draws_new_masks),
        cmocka_unit_test(a_batch_without_labels_changes_nothing),
        cmocka_unit_test(divergence_shows_and_good_weights_undo_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
