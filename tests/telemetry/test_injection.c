#include "model/telemetry/learning/injection.h"
#include "model/telemetry/model_type.h"
#include "tests/support/testing.h"

#include <math.h>

TEST(exactly_the_labelled_rows_change_and_true_anomalies_do_not_count) {
    Series rows = {0};
    for (int row = 0; row < 2500; row++) {
        float values[] = {row >= 600 && row < 620 ? 1 : NAN, 7, sinf((float)row)};
        series_append(&rows, row, 0, values, COUNT_OF(values));
    }
    Series faulty = inject_faults(&rows, 500, 2500, (int[]){1, 2}, 2, 1);
    int labelled = 0;
    int changed = 0;
    for (int row = 0; row < faulty.count; row++) {
        const float *values = series_row(&faulty, row);
        bool differs = values[2] != series_row(&rows, 500 + row)[2];
        assert_true(values[1] == 7);
        assert_int_equal(isnan(values[LABEL_COLUMN]) != 0, row >= 100 && row < 120);
        assert_false(differs && values[LABEL_COLUMN] == 0);
        labelled += values[LABEL_COLUMN] == 1;
        changed += differs;
    }
    assert_in_range(labelled, 100, 300);
    assert_true(changed > 0.9 * labelled);
    series_free(&faulty);
    series_free(&rows);
}

static Metrics evaluate(const char *settings, int threads) {
    static const ModelType *const types[] = {&lstm_autoencoder_model, NULL};
    Experiment *experiment = test_experiment(
        "{'model': {'type': 'lstm_autoencoder'}, 'data': {'validation': 1, 'simulate': "
        "{'nodes': 2, 'history': '3h', 'duration': '5h', 'faults': 0}}}",
        types);
    Error error;
    void *model = lstm_autoencoder_model.open(experiment, true, &(DataSummary){0}, &error);
    assert_ok(model, &error);
    cJSON *json = test_json(settings);
    Metrics result = {0};
    Evaluation evaluation = {.settings = json, .seed = 1, .threads = threads};
    assert_ok(lstm_autoencoder_model.evaluate(model, &evaluation, &result, &error), &error);
    cJSON_Delete(json);
    lstm_autoencoder_model.close(model);
    experiment_free(experiment);
    return result;
}

TEST(injected_faults_judge_a_model_without_labels) {
    Metrics trained = evaluate("{'epochs': 8, 'hidden_size': 16}", 1);
    Metrics untrained = evaluate("{'epochs': 1, 'hidden_size': 16, 'learning_rate': 1e-9}", 1);
    assert_true(metrics_get(&trained, "injected_roc_auc") > 0.75);
    assert_true(metrics_get(&untrained, "injected_roc_auc") < 0.65);
    assert_false(metrics_has(&trained, "roc_auc"));
}

TEST(threads_do_not_change_an_evaluation) {
    Metrics one = evaluate("{'epochs': 2, 'hidden_size': 16}", 1);
    Metrics three = evaluate("{'epochs': 2, 'hidden_size': 16}", 3);
    assert_int_equal(one.count, 5);
    for (int i = 0; i < one.count; i++) {
        assert_close(three.items[i].value, one.items[i].value, 1e-12);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exactly_the_labelled_rows_change_and_true_anomalies_do_not_count),
        cmocka_unit_test(injected_faults_judge_a_model_without_labels),
        cmocka_unit_test(threads_do_not_change_an_evaluation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
