#include "model/kernels/kernels.h"
#include "model/workflow/detector/training.h"
#include "tests/support/testing.h"
#include "tests/workflow/detector/simulated_runs.h"

#include <math.h>
#include <stdlib.h>

#define SMALL "'hidden_size': 16, 'epochs': 12, 'batch_size': 8, 'learning_rate': 0.01"

static Metrics train_with(Corpus *corpus, const Evaluation *evaluation) {
    Error error;
    Metrics result = {0};
    if (corpus->detector->settings.kind == DETECTOR_GCN) {
        assert_ok(train_networks(&corpus, 1, evaluation, &result, &error), &error);
    } else {
        train_forest(corpus, evaluation, &result);
    }
    return result;
}

static Metrics train(Corpus *corpus) {
    return train_with(corpus, &(Evaluation){.seed = 1, .threads = 1});
}

static void assert_same_metrics(const Metrics *a, const Metrics *b) {
    assert_int_equal(a->count, b->count);
    for (int m = 0; m < a->count; m++) {
        assert_close(a->items[m].value, b->items[m].value, 0);
    }
}

static const struct {
    DetectorKind kind;
    const char *model;
} models[] = {
    {DETECTOR_GCN, "{" SMALL "}"},
    {DETECTOR_GCN, "{" SMALL ", 'level': 'graph', 'classes': 'multi', 'ensemble': 2}"},
    {DETECTOR_GCN, "{" SMALL ", 'split': 'job', 'learn_causes': false, 'profile_dropout': 0.3}"},
    {DETECTOR_GCN, "{'preset': 'paper', 'level': 'graph', 'hidden_size': 16, 'epochs': 100,"
                   " 'learning_rate': 0.02}"},
    {DETECTOR_FOREST,
     "{'trees': 10, 'classes': 'multi', 'class_weights': 'sqrt', 'feature_share': 0.01}"},
    {DETECTOR_FOREST, "{'trees': 20, 'level': 'graph'}"},
};

TEST(every_model_learns_and_survives_its_file) {
    for (int m = 0; m < COUNT_OF(models); m++) {
        Error error;
        Corpus *corpus = test_corpus(models[m].kind, models[m].model);
        Metrics validation = train(corpus);
        Metrics test = {0}, baseline = {0}, reloaded = {0};
        corpus_assess(corpus, PART_TEST, &test, NULL);
        corpus_baseline(corpus, PART_TEST, &baseline);
        assert_close(metrics_get(&baseline, "roc_auc"), 0.5, 0);
        assert_true(metrics_get(&test, "roc_auc") > 0.85);
        assert_true(metrics_get(&test, "accuracy") > metrics_get(&baseline, "accuracy") + 0.1);

        assert_ok(detector_save(corpus->detector, "model", &error), &error);
        detector_free(corpus->detector);
        corpus->detector = detector_load("model", 1, &error);
        assert_ok(corpus->detector, &error);
        const SubsetRun *member = corpus->split.parts[PART_TEST].members;
        float *inputs = detector_encode(corpus->detector, 0, member->run->features);
        size_t input_count = scaler_input_count(&corpus->detector->scaler);
        assert_memory_equal(inputs, corpus_inputs(corpus, member),
                            member->job_count * input_count * sizeof *inputs);
        corpus_assess(corpus, PART_VALIDATION, &reloaded, NULL);
        assert_same_metrics(&validation, &reloaded);
        free(inputs);
        corpus_close(corpus);
    }
}

TEST(results_depend_on_neither_threads_nor_earlier_trials) {
    for (int m = 0; m < COUNT_OF(models); m += 4) {
        Corpus *corpus = test_corpus(models[m].kind, models[m].model);
        DetectorSettings settings = corpus->detector->settings;
        Metrics first = train(corpus);
        DetectorSettings other = settings;
        other.features.ranks = false;
        corpus_prepare(corpus, &other);
        Metrics between = train(corpus);
        assert_true(metrics_get(&between, "loss") != metrics_get(&first, "loss"));
        corpus_prepare(corpus, &settings);
        Metrics again = train_with(corpus, &(Evaluation){.seed = 1, .threads = 3});
        assert_same_metrics(&first, &again);
        corpus_close(corpus);
    }
}

TEST(bfloat16_learns_as_float32_does) {
    Corpus *corpus = test_corpus(DETECTOR_GCN, "{" SMALL ", 'arithmetic': 'bfloat16'}");
    DetectorSettings settings = corpus->detector->settings;
    Metrics rounded = train(corpus);
    settings.training.arithmetic = GCN_FLOAT32;
    corpus_prepare(corpus, &settings);
    Metrics exact = train(corpus);
    double change = metrics_get(&rounded, "loss") - metrics_get(&exact, "loss");
    assert_close(change, 0, 0.02);
    assert_int_equal(change != 0, kernels_bfloat16(kernels_get()) != NULL);
    corpus_close(corpus);
}

TEST(training_never_touches_the_test_runs) {
    for (int m = 0; m < COUNT_OF(models); m += 4) {
        Corpus *corpus = test_corpus(models[m].kind, models[m].model);
        DetectorSettings settings = corpus->detector->settings;
        Metrics first = train(corpus);
        const Subset *test = &corpus->split.parts[PART_TEST];
        for (int t = 0; t < test->count; t++) {
            corpus->dataset->workflows->runs[test->members[t].number].features = NULL;
        }
        corpus->encoded = false;
        corpus_prepare(corpus, &settings);
        Metrics again = train(corpus);
        assert_same_metrics(&first, &again);
        corpus_close(corpus);
    }
}

typedef struct {
    int steps, stop_at, best_step;
    double best_loss;
} StepRecorder;

static bool record_step(void *context, int step, const Metrics *metrics) {
    StepRecorder *recorder = context;
    assert_int_equal(step, ++recorder->steps);
    if (step == 1 || metrics_get(metrics, "loss") < recorder->best_loss) {
        recorder->best_loss = metrics_get(metrics, "loss");
        recorder->best_step = step;
    }
    return step != recorder->stop_at;
}

static StepRecorder train_recorded(const char *model, int stop_at) {
    Corpus *corpus = test_corpus(DETECTOR_GCN, model);
    StepRecorder recorder = {.stop_at = stop_at};
    Metrics result = train_with(
        corpus,
        &(Evaluation){.seed = 1, .threads = 1, .on_step = record_step, .context = &recorder});
    assert_close(metrics_get(&result, "loss"), recorder.best_loss, 0);
    corpus_close(corpus);
    return recorder;
}

TEST(keeps_the_best_epoch_and_stops_when_told_or_out_of_patience) {
    assert_int_equal(train_recorded("{" SMALL ", 'keep': 'loss'}", 0).steps, 12);
    assert_int_equal(train_recorded("{" SMALL ", 'keep': 'loss'}", 3).steps, 3);
    StepRecorder patient =
        train_recorded("{'hidden_size': 16, 'epochs': 500, 'schedule': 'constant',"
                       " 'learning_rate': 0.03, 'averaging': 0, 'keep': 'loss',"
                       " 'patience': 2}",
                       0);
    assert_int_equal(patient.steps, patient.best_step + 2);
}

static bool remember_step(void *context, int step, const Metrics *metrics) {
    (void)step;
    *(Metrics *)context = *metrics;
    return true;
}

// Three folds of three networks are sliced on two threads, and have threads of their own on twelve.
static void check_folds(const char *model) {
    enum { FOLDS = 3 };
    DetectorSettings settings = test_settings(DETECTOR_GCN, model);
    Corpus *folds[FOLDS];
    Metrics alone[FOLDS];
    Error error;
    for (int f = 0; f < FOLDS; f++) {
        folds[f] = test_corpus(DETECTOR_GCN, model);
        split_free(&folds[f]->split);
        folds[f]->split = split_make(folds[f]->dataset, settings.task.split, 10 + f);
        folds[f]->encoded = false;
        corpus_prepare(folds[f], &settings);
        alone[f] = train(folds[f]);
    }
    assert_true(metrics_get(&alone[0], "loss") != metrics_get(&alone[1], "loss"));
    for (int threads = 2; threads <= 12; threads += 10) {
        Metrics together[FOLDS] = {0}, last_step = {0};
        for (int f = 0; f < FOLDS; f++) {
            corpus_prepare(folds[f], &settings);
        }
        Evaluation evaluation = {
            .seed = 1, .threads = threads, .on_step = remember_step, .context = &last_step};
        assert_ok(train_networks(folds, FOLDS, &evaluation, together, &error), &error);
        for (int f = 0; f < FOLDS; f++) {
            assert_same_metrics(&alone[f], &together[f]);
        }
        Metrics mean = mean_over_folds(alone, FOLDS);
        if (settings.training.keep == KEEP_LAST) {
            assert_same_metrics(&mean, &last_step);
        }
    }
    for (int f = 0; f < FOLDS; f++) {
        corpus_close(folds[f]);
    }
}

TEST(folds_side_by_side_learn_what_each_learns_alone) {
    check_folds("{'hidden_size': 8, 'epochs': 3, 'batch_size': 4, 'ensemble': 3, 'keep': 'last'}");
    check_folds("{'hidden_size': 8, 'epochs': 30, 'batch_size': 4, 'patience': 1,"
                " 'averaging': 0, 'schedule': 'constant', 'learning_rate': 0.03}");
}

TEST(the_mean_over_folds_leaves_out_what_a_fold_cannot_score) {
    Metrics folds[3] = {0};
    for (int f = 0; f < 3; f++) {
        metrics_set(&folds[f], "some", f == 0 ? NAN : (double)f);
        metrics_set(&folds[f], "none", NAN);
    }
    Metrics mean = mean_over_folds(folds, 3);
    assert_close(metrics_get(&mean, "some"), 1.5, 0);
    assert_true(isnan(metrics_get(&mean, "none")));
}

TEST(the_paper_preset_weighs_classes_as_published) {
    Corpus *corpus = test_corpus(DETECTOR_GCN, "{'preset': 'paper', 'level': 'graph'}");
    const Subset *training = &corpus->split.parts[PART_TRAINING];
    double normal = 0;
    for (int m = 0; m < training->count; m++) {
        normal += (training->run_labels[m] == CLASS_NORMAL) / (double)training->count;
    }
    float weights[DATASET_MAX_CLASSES];
    corpus_class_weights(corpus, weights);
    assert_int_equal(corpus->detector->output_count, 2);
    assert_int_equal(scaler_input_count(&corpus->detector->scaler), 22);
    assert_close(weights[0], 1 - normal, 1e-6);
    assert_close(weights[1], normal, 1e-6);
    corpus_close(corpus);
}

TEST(an_ensemble_is_probed_as_it_predicts) {
    Corpus *corpus = test_corpus(models[1].kind, models[1].model);
    train(corpus);
    const float *inputs = corpus_inputs(corpus, corpus->split.parts[PART_TEST].members);
    float *predicted = detector_predict(corpus->detector, &(EncodedRun){0, inputs}, 1);
    float probed[DATASET_MAX_CLASSES];
    detector_probe(corpus->detector,
                   &(GcnProbe){.features = inputs, .labels = (int[]){0}, .probabilities = probed});
    for (int c = 0; c < corpus->detector->output_count; c++) {
        assert_close(probed[c], predicted[c], 1e-5);
    }
    free(predicted);
    corpus_close(corpus);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(every_model_learns_and_survives_its_file),
        cmocka_unit_test(results_depend_on_neither_threads_nor_earlier_trials),
        cmocka_unit_test(bfloat16_learns_as_float32_does),
        cmocka_unit_test(training_never_touches_the_test_runs),
        cmocka_unit_test(keeps_the_best_epoch_and_stops_when_told_or_out_of_patience),
        cmocka_unit_test(folds_side_by_side_learn_what_each_learns_alone),
        cmocka_unit_test(the_mean_over_folds_leaves_out_what_a_fold_cannot_score),
        cmocka_unit_test(the_paper_preset_weighs_classes_as_published),
        cmocka_unit_test(an_ensemble_is_probed_as_it_predicts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
