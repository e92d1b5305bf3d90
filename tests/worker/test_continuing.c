// A built-in model that is stopped at every step, and goes on each time from its checkpoint in a
// newly opened model, reports exactly what an unbroken run does.
#include "common/base/json.h"
#include "common/base/text.h"
#include "model/checkpoint.h"
#include "model/registry/registry.h"
#include "tests/support/testing.h"

#include <stdlib.h>

typedef struct {
    Checkpoint *checkpoint;
    FILE *curve;
    int steps;
    bool has_stopped;
} ObservedRun;

static void write_metrics(FILE *out, const Metrics *metrics) {
    for (int i = 0; i < metrics->count; i++) {
        fprintf(out, " %s=%a", metrics->items[i].name, metrics->items[i].value);
    }
    fputc('\n', out);
}

static bool note_step(void *context, int step, const Metrics *metrics) {
    ObservedRun *run = context;
    assert_int_equal(step, ++run->steps);
    write_metrics(run->curve, metrics);
    if (run->checkpoint != NULL) {
        Error error;
        checkpoint_add_report(run->checkpoint, "step\n");
        assert_ok(checkpoint_save_training(run->checkpoint, &error), &error);
        run->has_stopped = true;
    }
    return !run->has_stopped;
}

static char *run_trial(const Experiment *experiment, bool in_pieces, int *steps) {
    char *curve;
    size_t size;
    ObservedRun run = {.curve = text_stream(&curve, &size)};
    const ModelType *type = experiment->type;
    cJSON *settings = experiment_trial_settings(experiment, NULL);
    Metrics result;
    do {
        Error error;
        void *model = type->open(experiment, true, &(DataSummary){0}, &error);
        assert_ok(model, &error);
        run.has_stopped = false;
        run.checkpoint = in_pieces ? checkpoint_create("trial", 1) : NULL;
        assert_true(run.steps == 0 || checkpoint_load(run.checkpoint));
        Evaluation evaluation = {.settings = settings,
                                 .seed = 3,
                                 .threads = 1 + run.steps % 2,
                                 .on_step = note_step,
                                 .context = &run,
                                 .checkpoint = run.checkpoint};
        result = (Metrics){0};
        assert_ok(type->evaluate(model, &evaluation, &result, &error), &error);
        checkpoint_free(run.checkpoint);
        type->close(model);
    } while (run.has_stopped);
    write_metrics(run.curve, &result);
    fclose(run.curve);
    cJSON_Delete(settings);
    *steps = run.steps;
    return curve;
}

// Returns the number of steps.
static int assert_continues(const char *model, const char *data) {
    char *text = text_format("{'model': {%s}, 'data': {'simulate': {%s}}}", model, data);
    Experiment *experiment = test_experiment(text, model_types);
    int steps;
    char *unbroken = run_trial(experiment, false, &steps);
    char *continued = run_trial(experiment, true, &steps);
    assert_string_equal(continued, unbroken);
    free(unbroken);
    free(continued);
    experiment_free(experiment);
    free(text);
    return steps;
}

#define GCN "'type': 'gcn', 'hidden_size': 8, "
#define RUNS "'jobs': 8, 'runs': 60"

TEST(a_network_goes_on_with_its_dropout_batches_and_average) {
    assert_int_equal(assert_continues(GCN "'epochs': 5, 'batch_size': 8, 'ensemble': 3, "
                                          "'dropout': 0.3, 'layer_dropout': 0.2, 'averaging': 2, "
                                          "'job_vectors': true, 'vector_dropout': 0.2, "
                                          "'schedule': 'cosine', 'keep': 'loss'",
                                      RUNS),
                     5);
    assert_int_equal(assert_continues(GCN "'preset': 'paper', 'epochs': 4, 'level': 'graph'", RUNS),
                     4);
}

TEST(folds_run_out_of_patience_as_they_would_have) {
    assert_in_range(assert_continues(GCN
                                     "'epochs': 60, 'batch_size': 8, 'folds': 3, 'ensemble': 2, "
                                     "'learning_rate': 0.2, 'schedule': 'constant', "
                                     "'averaging': 0, 'keep': 'loss', 'patience': 2",
                                     RUNS),
                    4, 59);
}

TEST(an_autoencoder_goes_on_with_the_rows_that_it_screened) {
    assert_int_equal(assert_continues("'type': 'lstm_autoencoder', 'epochs': 6, 'hidden_size': 8",
                                      "'nodes': 2, 'history': '2h', 'duration': '2h'"),
                     4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_network_goes_on_with_its_dropout_batches_and_average),
        scratch_test(folds_run_out_of_patience_as_they_would_have),
        scratch_test(an_autoencoder_goes_on_with_the_rows_that_it_screened),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
