#include "surrogate/forest/forest.h"
#include "surrogate/gp/fit.h"
#include "surrogate/gp/gp.h"
#include "surrogate/lbfgs.h"
#include "tests/surrogate/known_function.h"

#include <math.h>

static Experiment *experiment;

static Hypers fitted_hypers(const Observations *observations) {
    Hypers hypers;
    hypers_set_default(&hypers, observations->space);
    GpFit *fit = gp_fit_start(observations, &hypers);
    assert_false(gp_fit_advance(fit, 1000));
    gp_fit_free(fit);
    return hypers;
}

static Prediction predict_one(Regressor *regressor, const double *point) {
    Prediction prediction;
    regressor->predict(regressor, point, 1, &prediction);
    return prediction;
}

// The kernel at a distance in length scales, where every share is a half.
static double even_blend(double distance) {
    double r = sqrt(5) * distance, squared = distance * distance;
    return (1 + r + r * r / 3) * exp(-r) / 4 + pow(1 + squared / 2, -2) / 4 + 1 / (1 + squared) / 2;
}

// The sum and the difference of two observations are independent, which solves the process by hand.
TEST(gp_matches_closed_form_for_two_points) {
    Experiment *line =
        test_experiment("{'space': {'x': {'type': 'float', 'low': 0, 'high': 1}}}", NULL);
    Observations two = {&line->space,  2, (double[]){0.2, 0.7}, (double[]){3, 8}, (double[2]){0},
                        (double[2]){0}};
    double noise = 0.01, length = 0.5;
    Hypers hypers = {.values = {[HYPER_NOISE] = log(noise), [HYPER_LENGTHS] = log(length)}};
    Regressor *gp = gp_create(&two, &hypers);

    double alike = 1 + noise + even_blend(1), unlike = 1 + noise - even_blend(1);
    double near = even_blend(0.1 / length), far = even_blend(0.4 / length);
    double explained = pow(near + far, 2) / (2 * alike) + pow(near - far, 2) / (2 * unlike);
    Prediction prediction = predict_one(gp, (double[]){0.3});
    assert_close(prediction.mean, 0.5 + 0.5 * (far - near) / unlike, 1e-12);
    assert_close(prediction.deviation, sqrt(0.25 / unlike * (1 - explained)), 1e-12);
    assert_close(gp->fitted[0], 0.5 * noise / unlike, 1e-12);
    gp->free(gp);
    experiment_free(line);
}

TEST(gp_cost_gradient_matches_finite_differences) {
    Observations observations = sample_observations(&experiment->space, 30, 0.05, 1);
    observations.censoring[3] = 1;
    observations.censoring[11] = 0.3;
    observations.doubts[3] = observations.doubts[11] = 0.6;
    Hypers hypers, gradient, ignored;
    hypers_set_default(&hypers, &experiment->space);
    GpFit *fit = gp_fit_start(&observations, &hypers);
    Rng rng = rng_make(2, 0);
    for (int i = 0; i < HYPER_LENGTHS + SAMPLE_DIMENSION; i++) {
        hypers.values[i] += 0.5 * rng_normal(&rng);
    }
    gp_fit_cost(fit, hypers.values, gradient.values);
    for (int i = 0; i < HYPER_LENGTHS + SAMPLE_DIMENSION; i++) {
        Hypers up = hypers, down = hypers;
        up.values[i] += 1e-5;
        down.values[i] -= 1e-5;
        double rise = gp_fit_cost(fit, up.values, ignored.values) -
                      gp_fit_cost(fit, down.values, ignored.values);
        assert_close(gradient.values[i], rise / 2e-5, 1e-5);
    }
    gp_fit_free(fit);
    observations_free(&observations);
}

TEST(gp_prediction_gradient_matches_finite_differences) {
    Observations observations = sample_observations(&experiment->space, 25, 0.05, 3);
    Hypers hypers;
    hypers_set_default(&hypers, &experiment->space);
    Regressor *gp = gp_create(&observations, &hypers);
    gp->fantasize(gp, (double[]){0.4, 0.5, 0.2, 0.5}, 1);
    double point[] = {0.31, 0.62, 0.45, 0.5};
    Prediction gradient[SAMPLE_DIMENSION], at = gp->differentiate(gp, point, gradient);
    assert_close(at.mean, predict_one(gp, point).mean, 1e-10);
    assert_close(at.deviation, predict_one(gp, point).deviation, 1e-10);
    for (int i = 0; i < 3; i++) {
        point[i] += 1e-5;
        Prediction up = predict_one(gp, point);
        point[i] -= 2e-5;
        Prediction down = predict_one(gp, point);
        point[i] += 1e-5;
        assert_close(gradient[i].mean, (up.mean - down.mean) / 2e-5, 1e-6);
        assert_close(gradient[i].deviation, (up.deviation - down.deviation) / 2e-5, 1e-6);
    }
    gp->free(gp);
    observations_free(&observations);
}

TEST(gp_finds_the_noise_and_the_idle_parameter) {
    Observations observations = sample_observations(&experiment->space, 120, 0.1, 4);
    Hypers hypers = fitted_hypers(&observations);
    assert_true(hypers.values[HYPER_LENGTHS + 2] > hypers.values[HYPER_LENGTHS] + log(4));
    Regressor *gp = gp_create(&observations, &hypers);
    double left = 0;
    for (int row = 0; row < observations.count; row++) {
        double fitted = gp->warp.low + gp->warp.span * warp_unbend(&gp->warp, gp->fitted[row]);
        left += pow(fitted - sample_function(&observations.points[row * SAMPLE_DIMENSION]), 2);
    }
    assert_true(sqrt(left / observations.count) < 0.06);
    gp->free(gp);
    observations_free(&observations);
}

TEST(gp_survives_repeated_points_without_noise) {
    Observations observations = sample_observations(&experiment->space, 20, 0, 5);
    for (int i = SAMPLE_DIMENSION; i < 10 * SAMPLE_DIMENSION; i++) {
        observations.points[i] = observations.points[i - SAMPLE_DIMENSION];
    }
    Hypers hypers = {.values[HYPER_NOISE] = -60};
    Regressor *gp = gp_create(&observations, &hypers);
    Prediction prediction = predict_one(gp, observations.points);
    assert_true(isfinite(prediction.mean) && prediction.deviation > 0);
    gp->free(gp);
    observations_free(&observations);
}

// Its errors on new points are small, and about as large as it says. Frees the regressor.
static void check_regressor(Regressor *regressor, double allowed_error) {
    Observations fresh = sample_observations(&experiment->space, 300, 0, 7);
    double squares = 0, covered = 0, covered_closely = 0;
    for (int row = 0; row < fresh.count; row++) {
        Prediction prediction = predict_one(regressor, &fresh.points[row * SAMPLE_DIMENSION]);
        double error = fabs(prediction.mean - warp_apply(&regressor->warp, fresh.values[row]));
        squares += error * error / fresh.count;
        covered += (error < 2 * prediction.deviation) / (double)fresh.count;
        covered_closely += (error < 0.1 * prediction.deviation) / (double)fresh.count;
    }
    assert_true(sqrt(squares) < allowed_error);
    assert_true(covered > 0.85 && covered_closely < 0.4);

    Prediction before = predict_one(regressor, fresh.points);
    regressor->fantasize(regressor, fresh.points, 1);
    Prediction after = predict_one(regressor, fresh.points);
    assert_close(after.mean, before.mean, 1e-9);
    assert_true(after.deviation < before.deviation / 3);
    regressor->free(regressor);
    observations_free(&fresh);
}

TEST(both_regressors_are_accurate_and_honest) {
    Observations observations = sample_observations(&experiment->space, 50, 0, 6);
    Hypers hypers = fitted_hypers(&observations);
    Rng rng = rng_make(1, 0);
    check_regressor(gp_create(&observations, &hypers), 0.02);
    check_regressor(forest_regressor_create(&observations, 32, false, &rng), 0.15);
    check_regressor(forest_regressor_create(&observations, 32, true, &rng), 0.15);
    observations_free(&observations);
}

TEST(warp_pulls_in_diverged_values_and_keeps_order) {
    double values[] = {0.3, 0.1, 0.5, 0.2, 0.4, 1e12, 1e30};
    Warp warp = warp_make(values, COUNT_OF(values));
    assert_close(warp_unit(&warp, 0.5), 0.5, 1e-9);
    assert_close(warp_apply(&warp, 1e30), 1, 1e-9);
    warp.bend = 7;
    for (int i = -10; i < 20; i++) {
        double warped = warp_apply(&warp, i / 10.0);
        assert_true(warped < warp_apply(&warp, (i + 1) / 10.0));
        assert_close(warp_unbend(&warp, warped), warp_unit(&warp, i / 10.0), 1e-12);
    }
    assert_true(warp_make((double[]){2, 2, 2}, 3).flat);
}

static double rosenbrock(void *context, const double *x, double *gradient) {
    (void)context;
    double valley = x[1] - x[0] * x[0];
    gradient[0] = -400 * valley * x[0] - 2 * (1 - x[0]);
    gradient[1] = 200 * valley;
    return 100 * valley * valley + (1 - x[0]) * (1 - x[0]);
}

TEST(lbfgs_follows_a_valley_to_a_bound) {
    LbfgsProblem problem = {rosenbrock,         NULL, 2,    (double[]){-2, -2},
                            (double[]){0.5, 2}, 0.1,  1e-14};
    double x[] = {-1.2, 1};
    lbfgs_run(&problem, 200, x);
    assert_close(x[0], 0.5, 1e-9);
    assert_close(x[1], 0.25, 1e-6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gp_matches_closed_form_for_two_points),
        cmocka_unit_test(gp_cost_gradient_matches_finite_differences),
        cmocka_unit_test(gp_prediction_gradient_matches_finite_differences),
        cmocka_unit_test(gp_finds_the_noise_and_the_idle_parameter),
        cmocka_unit_test(gp_survives_repeated_points_without_noise),
        cmocka_unit_test(both_regressors_are_accurate_and_honest),
        cmocka_unit_test(warp_pulls_in_diverged_values_and_keeps_order),
        cmocka_unit_test(lbfgs_follows_a_valley_to_a_bound),
    };
    experiment = sample_experiment();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    experiment_free(experiment);
    return failures;
}
