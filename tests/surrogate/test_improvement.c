#include "common/statistics/pareto.h"
#include "surrogate/acquisition/improvement.h"
#include "tests/support/testing.h"

#include <math.h>

enum { MAX = IMPROVEMENT_MAX_OBJECTIVES, POINTS = 7 };

static const double ones[MAX] = {1, 1, 1, 1};
static const Warp straight[MAX] = {{.bend = 1e-9}, {.bend = 1e-9}, {.bend = 1e-9}, {.bend = 1e-9}};

// On a coarse grid, so that there are ties, and some points beyond the reference.
static void draw_points(Rng *rng, int dimension, double *points) {
    for (int i = 0; i < POINTS * dimension; i++) {
        points[i] = rng_below(rng, 12) / 10.0;
    }
}

static double volume_by_inclusion_and_exclusion(const double *points, int dimension) {
    double total = 0;
    for (int subset = 1; subset < 1 << POINTS; subset++) {
        double volume = __builtin_parity(subset) ? 1 : -1;
        for (int axis = 0; axis < dimension; axis++) {
            double side = 1;
            for (int i = 0; i < POINTS; i++) {
                side = subset >> i & 1 ? fmin(side, 1 - points[i * dimension + axis]) : side;
            }
            volume *= fmax(side, 0);
        }
        total += volume;
    }
    return total;
}

TEST(hypervolume_matches_brute_force_and_needs_only_the_front) {
    Rng rng = rng_make(1, 0);
    for (int round = 0; round < 200; round++) {
        int dimension = 1 + round % MAX, count = 0;
        double points[POINTS * MAX], front[POINTS * MAX];
        draw_points(&rng, dimension, points);
        for (int i = 0; i < POINTS; i++) {
            count = pareto_insert(front, count, &points[i * dimension], dimension);
        }
        for (int i = 0; i < count * count; i++) {
            int a = i / count, b = i % count;
            assert_int_equal(pareto_covers(&front[a * dimension], &front[b * dimension], dimension),
                             a == b);
        }
        double expected = volume_by_inclusion_and_exclusion(points, dimension);
        assert_close(pareto_hypervolume(points, POINTS, dimension, ones), expected, 1e-12);
        assert_close(pareto_hypervolume(front, count, dimension, ones), expected, 1e-12);
    }
}

TEST(spread_takes_the_ends_and_then_the_middle) {
    double front[] = {0.1, 90, 0, 100, 0.5, 50, 0.9, 10, 1, 0};
    int chosen[3];
    pareto_choose_spread(front, 5, 2, 3, chosen);
    assert_memory_equal(chosen, ((int[]){1, 4, 2}), sizeof chosen);
}

TEST(expected_improvement_matches_closed_form_and_never_underflows) {
    Improvement *improvement = improvement_create(ones, 1, 1, ones, straight);
    Prediction rates;
    assert_close(exp(improvement_log(improvement, &(Prediction){1, 2}, &rates)), 2 / sqrt(2 * M_PI),
                 1e-12);
    assert_close(exp(improvement_log(improvement, &(Prediction){2, 1}, &rates)), 0.0833154706,
                 1e-10);
    double last = 0;
    for (int doubling = 0; doubling < 20; doubling++) {
        double score = improvement_log(improvement, &(Prediction){1 << doubling, 1}, &rates);
        assert_true(score < last && rates.mean < 0 && rates.deviation > 0);
        last = score;
    }
    improvement_free(improvement);
}

static double sampled_improvement(Rng *rng, double *points, int dimension,
                                  const Prediction *predictions) {
    enum { DRAWS = 6000 };
    double before = pareto_hypervolume(points, POINTS, dimension, ones), gain = 0;
    for (int draw = 0; draw < DRAWS; draw++) {
        for (int i = 0; i < dimension; i++) {
            points[POINTS * dimension + i] =
                predictions[i].mean + predictions[i].deviation * rng_normal(rng);
        }
        gain += pareto_hypervolume(points, POINTS + 1, dimension, ones) - before;
    }
    return gain / DRAWS;
}

TEST(expected_hypervolume_improvement_matches_sampling) {
    Rng rng = rng_make(2, 0);
    Prediction predictions[MAX] = {{0.2, 0.2}, {0.1, 0.1}, {0.4, 0.3}, {0.3, 0.1}}, rates[MAX];
    for (int dimension = 2; dimension <= MAX; dimension++) {
        double points[(POINTS + 1) * MAX];
        draw_points(&rng, dimension, points);
        Improvement *improvement = improvement_create(points, POINTS, dimension, ones, straight);
        assert_close(improvement_log(improvement, predictions, rates),
                     log(sampled_improvement(&rng, points, dimension, predictions)), 0.06);
        improvement_free(improvement);
    }
}

TEST(improvement_gradient_matches_finite_differences) {
    double front[] = {0.1, 0.8, 0.3, 0.5, 0.2, 0.6, 0.7, 0.5, 0.1};
    Warp warps[] = {{.bend = 3}, {.bend = 0.1}, {.bend = 20}};
    Improvement *improvement = improvement_create(front, 3, 3, ones, warps);
    Prediction cases[][3] = {{{0.4, 0.2}, {0.5, 0.1}, {0.3, 0.3}},
                             {{3, 0.1}, {0.9, 0.02}, {0.3, 0.3}}};
    for (int i = 0; i < 12; i++) {
        Prediction *predictions = cases[i / 6], rates[3], ignored[3];
        int objective = i % 3;
        double *value = i % 2 ? &predictions[objective].mean : &predictions[objective].deviation;
        improvement_log(improvement, predictions, rates);
        *value += 1e-7;
        double up = improvement_log(improvement, predictions, ignored);
        *value -= 2e-7;
        double down = improvement_log(improvement, predictions, ignored);
        *value += 1e-7;
        assert_close(i % 2 ? rates[objective].mean : rates[objective].deviation, (up - down) / 2e-7,
                     1e-4);
    }
    improvement_free(improvement);
}

TEST(chance_matches_closed_form_and_finite_differences) {
    Prediction rates, ignored;
    assert_close(exp(chance_log((Prediction){5, 2}, 3, 7, &rates)), 0.6826894921, 1e-10);
    assert_close(exp(chance_log((Prediction){5, 2}, 7, INFINITY, &rates)), 0.1586552539, 1e-10);
    double bounds[][2] = {{-INFINITY, 0.5}, {2, INFINITY}, {-1, 0.3}, {30, 31}, {-INFINITY, -40}};
    for (int i = 0; i < COUNT_OF(bounds); i++) {
        double low = bounds[i][0], high = bounds[i][1];
        double at = chance_log((Prediction){0, 1}, low, high, &rates);
        assert_close(rates.mean,
                     (chance_log((Prediction){1e-7, 1}, low, high, &ignored) - at) / 1e-7, 1e-4);
        assert_close(rates.deviation,
                     (chance_log((Prediction){0, 1 + 1e-7}, low, high, &ignored) - at) / 1e-7,
                     1e-4);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hypervolume_matches_brute_force_and_needs_only_the_front),
        cmocka_unit_test(spread_takes_the_ends_and_then_the_middle),
        cmocka_unit_test(expected_improvement_matches_closed_form_and_never_underflows),
        cmocka_unit_test(expected_hypervolume_improvement_matches_sampling),
        cmocka_unit_test(improvement_gradient_matches_finite_differences),
        cmocka_unit_test(chance_matches_closed_form_and_finite_differences),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
