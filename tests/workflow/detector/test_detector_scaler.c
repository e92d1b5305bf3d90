#include "tests/support/testing.h"
#include "tests/workflow/detector/simulated_runs.h"

#include <math.h>
#include <stdlib.h>

enum { RUNS = 5 };

// One job with two features. The last run is left out and the one before it is anomalous.
static const float features[RUNS][2] = {{10, 7}, {20, 7}, {30, 7}, {50, 7}, {9000, 1}};
static const int8_t labels[RUNS] = {0, 0, 0, 1, LABEL_LEFT_OUT};

static Columns *columns_of(const char *names) {
    Error error;
    cJSON *json = test_json(names);
    Columns *columns = columns_from_json(json, &error);
    assert_ok(columns, &error);
    cJSON_Delete(json);
    return columns;
}

// Returns the number of inputs.
static int encode(FeatureSettings settings, float runtime, float *inputs) {
    Columns *columns = columns_of("['runtime', 'queue_delay']");
    WorkflowRun runs[RUNS];
    SubsetRun members[RUNS];
    for (int r = 0; r < RUNS; r++) {
        runs[r] = (WorkflowRun){.features = features[r]};
        members[r] = (SubsetRun){.run = &runs[r], .job_count = 1, .job_labels = &labels[r]};
    }
    Scaler scaler = scaler_fit(&settings, columns, &(Subset){.members = members, .count = RUNS});
    Spread *profile = scaler_fit_profile(&scaler, members, RUNS, 1);
    PeerGroups alone = {1, 1, (int[]){0}, (int[]){1}};
    scaler_apply(&scaler, profile, &alone, (float[]){runtime, 8}, inputs);
    free(profile);
    columns_free(columns);
    return scaler_input_count(&scaler);
}

TEST(scaling_is_fitted_on_labelled_jobs_only) {
    float inputs[6];
    assert_int_equal(encode((FeatureSettings){.scaling = SCALING_MINMAX}, 20, inputs), 2);
    assert_close(inputs[0], 0.25, 1e-6);
    assert_close(inputs[1], 0, 0);
    encode((FeatureSettings){.scaling = SCALING_STANDARD}, 20, inputs);
    assert_close(inputs[0], -7.5 / sqrt(218.75), 1e-6);
}

TEST(z_scores_are_zero_at_the_mean_of_the_reference_runs) {
    float inputs[6];
    FeatureSettings settings = {.z_scores = true, .reference = REFERENCE_NORMAL};
    assert_int_equal(encode(settings, cbrtf(11 * 21 * 31) - 1, inputs), 3);
    assert_close(inputs[2], 0, 1e-5);
    settings.reference = REFERENCE_ALL;
    encode(settings, powf(11 * 21 * 31 * 51, 0.25F) - 1, inputs);
    assert_close(inputs[2], 0, 1e-5);
}

TEST(ranks_rise_and_centre_on_the_median) {
    float inputs[6];
    FeatureSettings settings = {.ranks = true, .reference = REFERENCE_NORMAL};
    float previous = -INFINITY;
    for (int runtime = 5; runtime <= 35; runtime += 5) {
        encode(settings, (float)runtime, inputs);
        assert_true(inputs[2] > previous);
        assert_int_equal(inputs[2] == 0, runtime == 20);
        previous = inputs[2];
    }
}

TEST(absurd_values_give_finite_inputs) {
    float inputs[6];
    int count = encode((FeatureSettings){.z_scores = true, .ranks = true}, -3e38F, inputs);
    for (int i = 0; i < count; i++) {
        assert_true(fabsf(inputs[i]) <= 1e4F);
    }
}

TEST(peer_scores_show_which_of_like_jobs_stands_out) {
    Error error;
    cJSON *json = test_json("{'map_ID1': ['reduce_ID3'], 'map_ID2': ['reduce_ID3']}");
    Dag *dag = dag_from_json(json, &error);
    assert_ok(dag, &error);
    PeerGroups peers = peer_groups_make(dag);
    Columns *columns = columns_of("['runtime']");
    Scaler scaler = {.settings = {.z_scores = true, .peer_scores = true},
                     .quantities = quantities_make(columns, false),
                     .compared_count = 1};
    const Spread usual = {.mean = logf(11), .inverse_deviation = 1};
    float inputs[3][3];
    scaler_apply(&scaler, (Spread[]){usual, usual, usual}, &peers, (float[]){10, 99, 99}, *inputs);
    assert_true(inputs[1][1] > 1);
    assert_close(inputs[0][2], -inputs[1][1] / 2, 1e-5);
    assert_close(inputs[1][2], inputs[1][1] / 2, 1e-5);
    assert_close(inputs[2][2], 0, 0);
    columns_free(columns);
    peer_groups_free(&peers);
    dag_free(dag);
    cJSON_Delete(json);
}

TEST(derives_what_the_columns_allow) {
    Columns *columns = columns_of("['stage_in_delay', 'runtime', 'stage_in_bytes']");
    Quantities quantities = quantities_make(columns, true);
    assert_int_equal(quantities.count, 4);
    assert_string_equal(quantities.names[3], "stage_in_rate");
    float values[4], logs[4];
    quantities_measure(&quantities, (float[]){4, 9, 100}, values, logs);
    assert_close(values[3], 25, 0);
    columns_free(columns);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scaling_is_fitted_on_labelled_jobs_only),
        cmocka_unit_test(z_scores_are_zero_at_the_mean_of_the_reference_runs),
        cmocka_unit_test(ranks_rise_and_centre_on_the_median),
        cmocka_unit_test(absurd_values_give_finite_inputs),
        cmocka_unit_test(peer_scores_show_which_of_like_jobs_stands_out),
        cmocka_unit_test(derives_what_the_columns_allow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
