#include "master/study/pruner.h"
#include "tests/support/testing.h"

#include <math.h>

static const Goals one_objective = {.objectives = {{"accuracy", true}}, .objective_count = 1};
static const Goals two_objectives = {.objectives = {{"a", false}, {"b", false}},
                                     .objective_count = 2};

// Reports the same outcomes at every `stride` steps. Returns where it was pruned, or 0.
static int run_trial(Pruner *pruner, int last_step, int stride, double first, double second) {
    static int trial;
    RungHistory progress = {.trial = ++trial};
    for (int step = stride; step <= last_step; step += stride) {
        if (pruner_judge(pruner, &progress, step, (double[]){first, second})) {
            pruner_finish(pruner, &progress, TRIAL_PRUNED);
            return step;
        }
    }
    pruner_finish(pruner, &progress, TRIAL_COMPLETE);
    return 0;
}

TEST(asha_keeps_a_third_at_each_rung_and_always_the_best) {
    Pruner *pruner = pruner_create(PRUNER_ASHA, 2, &one_objective);
    Rng rng = rng_make(1, 0);
    int pruned_at[21] = {0};
    double best = 0;
    for (int trial = 0; trial < 2000; trial++) {
        double accuracy = rng_uniform(&rng);
        int step = run_trial(pruner, 20, 1, accuracy, 0);
        assert_true(accuracy < best || step == 0);
        best = fmax(best, accuracy);
        pruned_at[step]++;
    }
    assert_int_equal(pruned_at[0] + pruned_at[2] + pruned_at[6] + pruned_at[18], 2000);
    assert_close(pruned_at[2] / 2000.0, 2.0 / 3, 0.04);
    assert_close(pruned_at[6] / 2000.0, 2.0 / 9, 0.04);
    pruner_free(pruner);
}

TEST(median_compares_with_complete_trials_only) {
    Pruner *pruner = pruner_create(PRUNER_MEDIAN, 1, &one_objective);
    for (int accuracy = 5; accuracy >= 1; accuracy--) {
        assert_int_equal(run_trial(pruner, 1000, 100, accuracy, 0), 0);
    }
    for (int i = 0; i < 20; i++) {
        assert_int_equal(run_trial(pruner, 1000, 100, 2.9, 0), 100);
    }
    assert_int_equal(run_trial(pruner, 1000, 100, 3, 0), 0);
    pruner_free(pruner);
}

TEST(ties_and_missing_objectives_are_not_pruned) {
    Pruner *pruner = pruner_create(PRUNER_ASHA, 9, &one_objective);
    for (int i = 0; i < 10; i++) {
        assert_int_equal(run_trial(pruner, 9, 1, 0.5, 0), 0);
    }

    assert_int_equal(run_trial(pruner, 30, 1, NAN, 0), 0);
    assert_int_equal(run_trial(pruner, 30, 1, 0.1, 0), 9);
    pruner_free(pruner);
}

TEST(with_two_objectives_no_trade_off_is_pruned) {
    Pruner *pruner = pruner_create(PRUNER_ASHA, 1, &two_objectives);
    Rng rng = rng_make(2, 0);
    int pruned = 0;
    for (int trial = 0; trial < 300; trial++) {
        double a = rng_uniform(&rng);
        assert_int_equal(run_trial(pruner, 5, 1, a, 1 - a), 0);
        pruned += run_trial(pruner, 5, 1, a + 0.2, 1.2 - a) > 0;
    }
    assert_true(pruned > 290);
    pruner_free(pruner);
}

TEST(infeasible_trials_prune_no_feasible_one) {
    Goals goals = one_objective;
    goals.constraints[goals.constraint_count++] = (Constraint){"size", -INFINITY, 10};
    Pruner *pruner = pruner_create(PRUNER_ASHA, 1, &goals);
    for (int i = 0; i < 10; i++) {
        run_trial(pruner, 5, 1, 0.9, 99);
    }
    assert_int_equal(run_trial(pruner, 5, 1, 0.5, 5), 0);
    assert_int_equal(run_trial(pruner, 5, 1, 0.5, 99), 1);
    assert_int_equal(run_trial(pruner, 5, 1, 0.5, NAN), 0);
    pruner_free(pruner);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(asha_keeps_a_third_at_each_rung_and_always_the_best),
        cmocka_unit_test(median_compares_with_complete_trials_only),
        cmocka_unit_test(ties_and_missing_objectives_are_not_pruned),
        cmocka_unit_test(with_two_objectives_no_trade_off_is_pruned),
        cmocka_unit_test(infeasible_trials_prune_no_feasible_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
