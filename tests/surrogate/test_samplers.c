// One suite that every sampler passes, and a second for those that learn.
#include "common/statistics/pareto.h"
#include "surrogate/point.h"
#include "tests/surrogate/trials.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define UNIT "{'type': 'float', 'low': 0, 'high': 1}"
#define CUBE "'space': {'a': " UNIT ", 'b': " UNIT ", 'c': " UNIT "}"
#define MINIMIZE "'objectives': {'value': 'minimize'}"
#define MIXED                                                                                      \
    "'space': {'momentum': {'type': 'float', 'low': 0, 'high': 1, 'when': {'method': ['sgd']}},"   \
    " 'method': {'type': 'categorical', 'values': ['adam', 'sgd', 'other']},"                      \
    " 'rate': {'type': 'float', 'low': 1e-5, 'high': 1, 'log': true},"                             \
    " 'width': {'type': 'int', 'low': 1, 'high': 500, 'log': true},"                               \
    " 'depth': {'type': 'ordinal', 'values': [1, 2, 4, 8]}}"

static SurrogateKind kind;

// A limit for each of the samplers that learn. Random search would seldom meet either.
static double limit(double gp, double forest) {
    return kind == SURROGATE_GP ? gp : forest;
}

enum { SEEDS = 6 };

static Trials search_cube(SurrogateKind surrogate, int seed, TrialFunction *function, int count) {
    char json[512];
    snprintf(json, sizeof json, "{'seed': %d, " CUBE ", " MINIMIZE "}", seed);
    Trials trials = trials_make(surrogate, json, function);
    trials_run(&trials, count);
    return trials;
}

// Means over seeds, since one search's count varies too much to bound.
typedef struct {
    double wasted, best; // `wasted` counts the trials after the first 20 that end in some state
} SearchMeans;

static SearchMeans tally(TrialFunction *function, int count, TrialState state) {
    SearchMeans means = {0};
    for (int seed = 1; seed <= SEEDS; seed++) {
        Trials trials = search_cube(kind, seed, function, count);
        means.wasted += (double)trials_count_state(&trials, 20, state) / SEEDS;
        means.best += trials_best(&trials, 0) / SEEDS;
        trials_free(&trials);
    }
    return means;
}

static TrialState bowl(const double *x, double *outcomes) {
    outcomes[0] = pow(x[0] - 0.3, 2) + pow(x[1] - 0.8, 2) + pow(x[2] - x[0], 2);
    return TRIAL_COMPLETE;
}

static TrialState mixed(const double *x, double *outcomes) {
    outcomes[0] = -(x[1] == 1 ? 0.5 * pow(x[0] - 0.7, 2) : 0.5) - 0.1 * pow(log10(x[2]) + 2, 2) -
                  0.03 * pow(log(x[3] / 60), 2) - 0.05 * fabs(x[4] - 1);
    return TRIAL_COMPLETE;
}

static TrialState constant(const double *x, double *outcomes) {
    (void)x;
    outcomes[0] = 1;
    return TRIAL_COMPLETE;
}

static TrialState unruly(const double *x, double *outcomes) {
    static const double values[] = {1e308, -1e308, NAN, INFINITY, 0, 1e-310, 1, 1};
    outcomes[0] = values[(int)(x[0] * 997) % COUNT_OF(values)];
    outcomes[1] = values[(int)(x[1] * 997) % COUNT_OF(values)];
    outcomes[2] = values[(int)(x[2] * 997) % COUNT_OF(values)];
    return x[2] > 0.9 ? TRIAL_FAILED : x[2] < 0.1 ? TRIAL_PRUNED : TRIAL_COMPLETE;
}

TEST(proposals_depend_only_on_the_seed_and_the_history) {
    const char *json = "{" MIXED ", 'objectives': {'score': 'maximize'}}";
    Trials whole = trials_make(kind, json, mixed), resumed = trials_make(kind, json, mixed);
    Trials other = trials_make(kind, "{'seed': 77, " MIXED ", " MINIMIZE "}", mixed);
    for (int position = 0; position < 36; position++) {
        trials_run(&whole, 1);
        assert_false(sampler_refine(whole.sampler, &whole.history));
        trials_resume(&resumed);
        trials_run(&resumed, 1);
        assert_true(space_equal(&whole.experiment->space, whole.history.trials[position].config,
                                resumed.history.trials[position].config));
    }
    trials_run(&other, 2);
    assert_true(other.history.trials[1].config[2] != whole.history.trials[1].config[2]);
    trials_free(&whole);
    trials_free(&resumed);
    trials_free(&other);
}

TEST(a_finite_space_is_used_up_exactly) {
    Trials trials =
        trials_make(kind,
                    "{'space': {'a': {'type': 'float', 'low': 0.1, 'high': 0.5, 'step': 0.1, "
                    "'when': {'c': [true]}},"
                    " 'b': {'type': 'int', 'low': 1, 'high': 7, 'log': true},"
                    " 'c': {'type': 'categorical', 'values': [true, false]}}, " MINIMIZE "}",
                    constant);
    while (trials_start(&trials, 0)) {
        if (trials.history.pending_count == 3) {
            trials_finish(&trials);
        }
    }
    assert_int_equal(trials.history.count, 5 * 7 + 7);
    assert_false(trials_start(&trials, 0));
    trials_free(&trials);
}

TEST(the_last_configuration_of_a_large_space_is_found) {
    Trials trials = trials_make(
        kind,
        "{'space': {'a': {'type': 'int', 'low': 1, 'high': 20000, 'log': true}}, " MINIMIZE "}",
        constant);
    for (int value = 1; value <= 20000; value++) {
        if (value != 19000) {
            trials_add(&trials, (double[]){value});
        }
    }
    trials_run(&trials, 1);
    assert_close(trials.history.trials[19999].config[0], 19000, 0);
    assert_false(trials_start(&trials, 0));
    trials_free(&trials);
}

TEST(no_outcome_upsets_it) {
    const char *experiments[] = {
        "{" CUBE ", " MINIMIZE "}",
        "{" CUBE ", 'objectives': {'f': 'minimize', 'g': 'maximize'}, 'constraints': {'h': {'min': "
        "0, 'max': 0}}}",
    };
    for (int i = 0; i < COUNT_OF(experiments); i++) {
        Trials trials = trials_make(kind, experiments[i], unruly);
        trials_run(&trials, 35);
        trials_free(&trials);
    }
}

TEST(the_start_is_evenly_spread) {
    int cells[6][6] = {0};
    for (int index = 0; index < 36; index++) {
        double point[SPACE_MAX_PARAMETERS];
        point_from_sequence(SPACE_MAX_PARAMETERS, 5, index, point);
        cells[(int)(point[0] * 4)][(int)(point[1] * 3)]++;
    }
    for (int cell = 0; cell < 12; cell++) {
        assert_int_equal(cells[cell / 3][cell % 3], 3);
    }
}

TEST(it_tunes_a_mixed_conditional_space) {
    Trials trials = trials_make(kind, "{" MIXED ", 'objectives': {'score': 'maximize'}}", mixed);
    trials_run(&trials, 60);
    assert_true(trials_best(&trials, 0) < limit(2e-3, 0.06));
    trials_free(&trials);
}

TEST(running_trials_are_kept_apart) {
    Trials trials = trials_make(kind, "{" CUBE ", " MINIMIZE "}", bowl);
    const History *history = &trials.history;
    while (history->count < 100) {
        assert_true(trials_start(&trials, history->count % 20));
        const double *newest = history->trials[history->count - 1].config;
        for (int other = history->finished_count; other < history->count - 1; other++) {
            assert_true(point_distance(&trials.experiment->space, newest,
                                       history->trials[other].config,
                                       (double[]){1, 1, 1}) >= 0.005);
        }
        if (history->pending_count == 16) {
            trials_finish(&trials);
        }
    }
    for (int calls = 0; sampler_refine(trials.sampler, history); calls++) {
        assert_true(calls < 1000);
    }
    assert_true(trials_best(&trials, 0) < limit(2e-4, 4e-3));
    trials_free(&trials);
}

// Feasible in under 1% of the cube, and best at the edge of that.
static TrialState fenced(const double *x, double *outcomes) {
    outcomes[0] = x[0];
    outcomes[1] = -sqrt(pow(x[0] - 0.7, 2) + pow(x[1] - 0.2, 2) + pow(x[2] - 0.8, 2));
    return TRIAL_COMPLETE;
}

TEST(it_finds_a_small_feasible_region_and_its_best) {
    Trials trials = trials_make(
        kind, "{" CUBE ", " MINIMIZE ", 'constraints': {'near': {'min': -0.12}}}", fenced);
    trials_run(&trials, 50);
    assert_true(trials_best(&trials, 0) < 0.58 + limit(0.005, 0.08));
    trials_free(&trials);
}

// The slope leads into the part that fails, which is most of the cube.
static TrialState brittle(const double *x, double *outcomes) {
    bowl(x, outcomes);
    return x[1] > 0.6 || x[0] > 0.6 ? TRIAL_FAILED : TRIAL_COMPLETE;
}

TEST(it_learns_where_trials_fail) {
    SearchMeans means = tally(brittle, 60, TRIAL_FAILED);
    assert_true(means.wasted <= limit(12, 3)); // random search: 26
    assert_true(means.best < 0.04 + limit(0.005, 0.04));
}

// Pruned trials report worse than they would end, but some look better than any complete one.
static TrialState flattering(const double *x, double *outcomes) {
    bowl(x, outcomes);
    if (outcomes[0] > 0.25) {
        outcomes[0] = (int)(x[0] * 997) % 5 == 0 ? -1 : outcomes[0] + 1;
        return TRIAL_PRUNED;
    }
    return TRIAL_COMPLETE;
}

TEST(pruned_trials_mark_poor_regions) {
    SearchMeans means = tally(flattering, 50, TRIAL_PRUNED);
    assert_true(means.wasted <= limit(13, 6)); // random search: 21
    assert_true(means.best < limit(2e-3, 0.02));
}

static TrialState diverging(const double *x, double *outcomes) {
    bowl(x, outcomes);
    outcomes[0] = x[2] > 0.7 ? 1e20 * x[2] : outcomes[0];
    return TRIAL_COMPLETE;
}

TEST(diverged_trials_do_not_hide_the_rest) {
    Trials trials = trials_make(kind, "{" CUBE ", " MINIMIZE "}", diverging);
    trials_run(&trials, 50);
    assert_true(trials_best(&trials, 0) < limit(1e-3, 0.01));
    trials_free(&trials);
}

TEST(it_uses_a_long_history_from_wider_ranges) {
    Trials trials =
        trials_make(kind,
                    "{'space': {'a': {'type': 'float', 'low': 0.5, 'high': 1, 'log': true},"
                    " 'b': " UNIT ", 'c': " UNIT "}, " MINIMIZE "}",
                    bowl);
    Rng rng = rng_make(1, 0);
    for (int i = 0; i < 1500; i++) {
        trials_add(&trials,
                   (double[]){2 * rng_uniform(&rng) - 1, rng_uniform(&rng), rng_uniform(&rng)});
    }
    trials_run(&trials, 4);
    assert_true(trials_best(&trials, 1500) < 0.04 + limit(1e-3, 0.04));
    trials_free(&trials);
}

// The distances to five points on a line, so that the front is that line.
static TrialState rivals(const double *x, double *outcomes) {
    static const double places[] = {0, 1, 0.25, 0.5, 0.75};
    for (int i = 0; i < COUNT_OF(places); i++) {
        outcomes[i] = fabs(x[0] - places[i]) + 4 * pow(x[1] - 0.8, 2) + 4 * pow(x[2] - 0.25, 2);
    }
    return TRIAL_COMPLETE;
}

// Of the first two objectives, where the whole front has 0.5.
static double front_volume(const char *json) {
    Trials trials = trials_make(kind, json, rivals);
    double points[50][2];
    trials_run(&trials, COUNT_OF(points));
    for (int i = 0; i < COUNT_OF(points); i++) {
        points[i][0] = trials.history.trials[i].outcomes[0];
        points[i][1] = trials.history.trials[i].outcomes[1];
    }
    trials_free(&trials);
    return pareto_hypervolume(&points[0][0], COUNT_OF(points), 2, (double[]){1, 1});
}

TEST(it_spreads_along_a_front) {
#define TWO "'f': 'minimize', 'g': 'minimize'"
    assert_true(front_volume("{" CUBE ", 'objectives': {" TWO "}}") > limit(0.46, 0.39));
    assert_true(front_volume("{" CUBE ", 'objectives': {" TWO
                             ", 'h': 'minimize', 'i': 'minimize', 'j': 'minimize'}}") >
                limit(0.4, 0.36));
}

static TrialState noisy_bowl(const double *x, double *outcomes) {
    Rng rng = rng_make((uint64_t)(x[0] * 1e15), (uint64_t)((x[1] + x[2]) * 1e15));
    bowl(x, outcomes);
    outcomes[0] += 0.05 * rng_normal(&rng);
    return TRIAL_COMPLETE;
}

static bool nearly_repeats(const History *history, int position) {
    const double *x = history->trials[position].config;
    for (int earlier = 0; earlier < position; earlier++) {
        const double *y = history->trials[earlier].config;
        if (hypot(hypot(x[0] - y[0], x[1] - y[1]), x[2] - y[2]) < 0.02) {
            return true;
        }
    }
    return false;
}

TEST(a_lucky_trial_is_not_repeated_over_and_over) {
    int repeats = 0;
    for (int seed = 1; seed <= SEEDS; seed++) {
        Trials trials = search_cube(SURROGATE_GP, seed, noisy_bowl, 50);
        for (int position = 0; position < trials.history.count; position++) {
            repeats += nearly_repeats(&trials.history, position);
        }
        trials_free(&trials);
    }
    assert_in_range(repeats, 0, 10 * SEEDS); // plain expected improvement: 18 a search
}

static SurrogateKind chosen_for(int parameters) {
    char json[16384] = "{" MINIMIZE ", 'space': {'x0': " UNIT;
    size_t used = strlen(json);
    for (int i = 1; i < parameters; i++) {
        used += (size_t)snprintf(json + used, sizeof json - used, ", 'x%d': " UNIT, i);
    }
    snprintf(json + used, sizeof json - used, "}}");
    Trials trials = trials_make(SURROGATE_AUTO, json, constant);
    SurrogateKind chosen = sampler_kind(trials.sampler);
    trials_free(&trials);
    return chosen;
}

TEST(auto_takes_the_forest_only_for_the_largest_spaces) {
    assert_int_equal(chosen_for(1), SURROGATE_GP);
    assert_int_equal(chosen_for(128), SURROGATE_GP);
    assert_int_equal(chosen_for(129), SURROGATE_FOREST);
}

int main(void) {
    const struct CMUnitTest once[] = {
        cmocka_unit_test(a_lucky_trial_is_not_repeated_over_and_over),
        cmocka_unit_test(auto_takes_the_forest_only_for_the_largest_spaces),
    };
    const struct CMUnitTest every[] = {
        cmocka_unit_test(proposals_depend_only_on_the_seed_and_the_history),
        cmocka_unit_test(a_finite_space_is_used_up_exactly),
        cmocka_unit_test(the_last_configuration_of_a_large_space_is_found),
        cmocka_unit_test(no_outcome_upsets_it),
    };
    const struct CMUnitTest learning[] = {
        cmocka_unit_test(the_start_is_evenly_spread),
        cmocka_unit_test(it_tunes_a_mixed_conditional_space),
        cmocka_unit_test(running_trials_are_kept_apart),
        cmocka_unit_test(it_finds_a_small_feasible_region_and_its_best),
        cmocka_unit_test(it_learns_where_trials_fail),
        cmocka_unit_test(pruned_trials_mark_poor_regions),
        cmocka_unit_test(diverged_trials_do_not_hide_the_rest),
        cmocka_unit_test(it_uses_a_long_history_from_wider_ranges),
        cmocka_unit_test(it_spreads_along_a_front),
    };
    int failures = cmocka_run_group_tests(once, NULL, NULL);
    for (kind = SURROGATE_GP; kind <= SURROGATE_RANDOM; kind++) {
        print_message("With the surrogate %s:\n", surrogate_names[kind]);
        failures += cmocka_run_group_tests(every, NULL, NULL);
        failures += kind == SURROGATE_RANDOM ? 0 : cmocka_run_group_tests(learning, NULL, NULL);
    }
    return failures;
}
