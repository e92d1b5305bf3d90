#include "common/base/rng.h"
#include "model/scores.h"
#include "tests/support/testing.h"

#include <math.h>

// Both figures straight from their definitions.
static RankScores rank_by_pairs(const float *scores, const bool *positive, int count) {
    double won = 0, pairs = 0, precision_sum = 0, positives = 0;
    for (int i = 0; i < count; i++) {
        if (!positive[i]) {
            continue;
        }
        double flagged = 0, found = 0;
        for (int j = 0; j < count; j++) {
            flagged += scores[j] >= scores[i];
            found += scores[j] >= scores[i] && positive[j];
            pairs += !positive[j];
            won += !positive[j] * ((scores[i] > scores[j]) + 0.5 * (scores[i] == scores[j]));
        }
        precision_sum += found / flagged;
        positives++;
    }
    return (RankScores){won / pairs, precision_sum / positives};
}

TEST(ranking_matches_its_definition_with_ties_and_signs) {
    Rng rng = rng_make(1, 0);
    for (int round = 0; round < 200; round++) {
        float scores[60];
        bool positive[60];
        int count = 2 + rng_below(&rng, 59);
        int levels = 1 + rng_below(&rng, 40);
        for (int i = 0; i < count; i++) {
            scores[i] = (float)rng_below(&rng, levels) * (rng_below(&rng, 2) ? 0.37F : -0.37F);
            positive[i] = i < 2 ? i : rng_below(&rng, 3) == 0;
        }
        RankScores actual = scores_rank(scores, positive, count);
        RankScores expected = rank_by_pairs(scores, positive, count);
        assert_close(actual.roc_auc, expected.roc_auc, 1e-12);
        assert_close(actual.average_precision, expected.average_precision, 1e-12);
    }
}

TEST(ranking_is_undefined_without_both_kinds_or_with_nan) {
    assert_true(isnan(scores_rank((float[]){1, 2}, (bool[]){true, true}, 2).roc_auc));
    assert_true(isnan(scores_rank((float[]){1, NAN}, (bool[]){false, true}, 2).roc_auc));
}

TEST(binary_metrics_are_those_of_the_anomalous_class) {
    const float probabilities[] = {.9F, .1F, .4F, .6F, .5F, .5F, .2F, .8F, .4F, .6F, 0, 1};
    const int8_t labels[] = {0, 0, 1, 1, 1, -1};
    Metrics metrics = {0};
    scores_classify(&(Predictions){probabilities, labels, 6, 2}, &metrics);
    assert_close(metrics_get(&metrics, "accuracy"), 0.6, 1e-12);
    assert_close(metrics_get(&metrics, "balanced_accuracy"), (0.5 + 2.0 / 3) / 2, 1e-12);
    assert_close(metrics_get(&metrics, "precision"), 2.0 / 3, 1e-12);
    assert_close(metrics_get(&metrics, "recall"), 2.0 / 3, 1e-12);
    assert_close(metrics_get(&metrics, "roc_auc"), 4.5 / 6, 1e-12);
    assert_close(metrics_get(&metrics, "loss"), -log(.9 * .4 * .5 * .8 * .6) / 5, 1e-6);
}

TEST(multi_class_metrics_average_the_classes_that_occur) {
    const float probabilities[] = {
        .7F, .2F, .1F, 0, .1F, .8F, .1F, 0, .5F, .4F, .1F, 0, .1F, .2F, .7F, 0,
    };
    const int8_t labels[] = {0, 1, 1, 2};
    Metrics metrics = {0};
    scores_classify(&(Predictions){probabilities, labels, 4, 4}, &metrics);
    assert_close(metrics_get(&metrics, "accuracy"), 0.75, 1e-12);
    assert_close(metrics_get(&metrics, "precision"), 2.5 / 3, 1e-12);
    assert_close(metrics_get(&metrics, "f1"), (2.0 / 3 + 2.0 / 3 + 1) / 3, 1e-12);
    assert_close(metrics_get(&metrics, "roc_auc"), 1, 1e-12);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranking_matches_its_definition_with_ties_and_signs),
        cmocka_unit_test(ranking_is_undefined_without_both_kinds_or_with_nan),
        cmocka_unit_test(binary_metrics_are_those_of_the_anomalous_class),
        cmocka_unit_test(multi_class_metrics_average_the_classes_that_occur),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
