#include "common/base/json.h"
#include "common/base/text.h"
#include "master/report/advice.h"
#include "master/report/hypervolume.h"
#include "tests/master/store/staged_search.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define RANGE(name, low, high) "'" name "': {'type': 'float', 'low': " #low ", 'high': " #high "}"
#define ANGLE(name) RANGE(name, -3.14159265, 3.14159265)
#define LOSS "'objectives': {'loss': 'minimize'}"

typedef struct {
    Results *results;
    TrialSet set;
    Importance importance;
    char *advice;
} Analysis;

static Analysis analyse_store(void) {
    Error error;
    Analysis analysis = {.results = results_open(STAGED_STORE, &error)};
    assert_ok(analysis.results, &error);
    assert_ok(trial_set_load(&analysis.set, analysis.results, &error), &error);
    Importance importances[GOALS_MAX_OBJECTIVES] = {0};
    importance_compute(&analysis.set, 0, importances, &error);
    analysis.importance = importances[0];
    cJSON *advice = advice_gather(analysis.results, &analysis.set, importances);
    analysis.advice = json_print(advice);
    cJSON_Delete(advice);
    return analysis;
}

// Of a random search of this loss, whose baseline is -1. At its first step the loss is higher by
// `slow_start` times the second parameter, and a pruner stops the trials that are then above 1.
static Analysis analyse_curves(const char *members, int trials, double (*loss)(const double *x),
                               double slow_start) {
    StagedSearch search;
    staged_prepare(&search, members);
    metrics_set(&search.data.baseline, "loss", -1);
    search.store =
        store_open(STAGED_STORE, search.experiment, &search.data, &search.history, &search.error);
    assert_ok(search.store, &search.error);
    Rng rng = rng_make(1, 0);
    for (int number = 1; number <= trials; number++) {
        double config[SPACE_MAX_PARAMETERS];
        space_sample(&search.experiment->space, &rng, config);
        Metrics metrics = {0};
        double early = loss(config) + (slow_start > 0 ? slow_start * config[1] : 0);
        bool pruned = search.experiment->search.pruner != PRUNER_NONE && early > 1;
        metrics_set(&metrics, "loss", early);
        store_trial_started(search.store, number, 1, config, 0);
        store_trial_step(search.store, number, 1, &metrics);
        metrics_set(&metrics, "loss", pruned ? early : loss(config));
        store_trial_finished(search.store, number, pruned ? TRIAL_PRUNED : TRIAL_COMPLETE, &metrics,
                             &(AttemptEnd){0});
    }
    staged_close(&search);
    return analyse_store();
}

static Analysis analyse(const char *members, int trials, double (*loss)(const double *x)) {
    return analyse_curves(members, trials, loss, 0);
}

static void analysis_free(Analysis *analysis) {
    free(analysis->advice);
    free(analysis->importance.effects);
    trial_set_free(&analysis->set);
    results_close(analysis->results);
}

static double ishigami(const double *x) {
    return sin(x[0]) + 7 * pow(sin(x[1]), 2) + 0.1 * pow(x[2], 4) * sin(x[0]);
}

// x3 acts only together with x1, so a method that misses interactions gives it nothing.
TEST(shares_match_the_ishigami_function_s_total_sobol_indices) {
    Analysis analysis = analyse(
        "'space': {" ANGLE("x1") "," ANGLE("x2") "," ANGLE("x3") "," ANGLE("idle") "}, " LOSS, 1500,
        ishigami);
    static const double indices[] = {0.5576, 0.4424, 0.2437, 0};
    for (int i = 0; i < COUNT_OF(indices); i++) {
        assert_close(analysis.importance.effects[i].share, indices[i] / 1.2437, 0.06);
    }
    assert_true(importance_is_reliable(&analysis.importance));
    assert_contains(analysis.advice, "Little depends on idle over");
    analysis_free(&analysis);
}

static double slope_and_choice(const double *x) {
    bool diverges = x[0] < 0.02;
    return diverges ? 1e30 : 4 * (1 - x[1]) + (x[2] == 1 ? 0 : 2);
}

TEST(effects_survive_diverged_trials_and_an_edge_is_noticed) {
    Analysis analysis = analyse(
        "'space': {" RANGE("noise", 0, 1) "," RANGE(
            "x", 0, 1) ","
                       " 'kind': {'type': 'categorical', 'values': ['a', 'b', 'c']}}, " LOSS,
        400, slope_and_choice);
    const Effect *slope = &analysis.importance.effects[1];
    const Effect *choice = &analysis.importance.effects[2];
    assert_close(slope->means[0] - slope->means[slope->point_count - 1], 4, 1);
    assert_int_equal(choice->point_count, 3);
    assert_close(choice->means[0] - choice->means[1], 2, 0.6);
    assert_contains(analysis.advice, "Widen the range of x");
    assert_contains(analysis.advice, "upper end, 1.");
    assert_null(strstr(analysis.advice, "range of noise"));
    assert_contains(analysis.advice, "No trial beats the baseline");
    analysis_free(&analysis);
}

static double cliff(const double *x) {
    return x[0] < 0.5 ? 5 : x[1] / 10;
}

TEST(what_gets_trials_pruned_matters) {
    Analysis analysis = analyse(STAGED_EXPERIMENT ", 'search': {'pruner': 'median'}", 100, cliff);
    assert_close(analysis.importance.effects[0].share, 1, 0.05);
    analysis_free(&analysis);
}

static double bowl(const double *x) {
    return pow(x[0] - 0.3, 2);
}

TEST(a_slow_start_that_gets_trials_pruned_does_not_matter) {
    Analysis analysis = analyse_curves(
        "'space': {" RANGE("x", 0, 1) "," RANGE("warmup", 0, 1) "}, " LOSS
                                                                ", 'search': {'pruner': 'asha'}",
        60, bowl, 3);
    assert_true(analysis.importance.effects[1].share < 0.02);
    analysis_free(&analysis);
}

static double often_diverging(const double *x) {
    return x[0] > 0.8 ? pow(10, 100 * (x[0] - 0.78)) : x[1];
}

TEST(many_diverged_trials_do_not_hide_what_orders_the_rest) {
    Analysis analysis = analyse(STAGED_EXPERIMENT, 200, often_diverging);
    assert_close(analysis.importance.effects[1].share, 0.55, 0.25);
    analysis_free(&analysis);
}

static double chance(const double *x) {
    return fmod(x[0] * 1e9, 1);
}

TEST(chance_is_not_called_reliable) {
    Analysis analysis = analyse(STAGED_EXPERIMENT ", 'search': {'trials': 300}", 200, chance);
    assert_false(importance_is_reliable(&analysis.importance));
    assert_contains(analysis.advice, "stopped after 200 of 300");
    analysis_free(&analysis);
}

static double constant(const double *x __attribute__((unused))) {
    return -2;
}

TEST(nothing_matters_to_a_constant) {
    Analysis analysis = analyse(STAGED_EXPERIMENT ", 'search': {'trials': 20}", 20, constant);
    assert_close(analysis.importance.effects[0].share + analysis.importance.effects[1].share, 0, 0);
    assert_string_equal(analysis.advice, "{}");
    analysis_free(&analysis);
}

TEST(hypervolume_grows_with_the_front) {
    StagedSearch search;
    staged_open(&search, STAGED_SPACE ", 'objectives': {'a': 'minimize', 'b': 'maximize'}");
    staged_trial(&search, "{'x': 0, 'kind': 'a'}", TRIAL_COMPLETE, "{'a': 0, 'b': 0}");
    staged_trial(&search, "{'x': 0, 'kind': 'a'}", TRIAL_COMPLETE, "{'a': 10, 'b': 10}");
    staged_trial(&search, "{'x': 0, 'kind': 'a'}", TRIAL_COMPLETE, "{'a': 5, 'b': 5}");
    staged_close(&search);
    Analysis analysis = analyse_store();
    assert_null(analysis.importance.effects);
    cJSON *trace = hypervolume_trace(&analysis.set);
    // Cells of an 11 by 11 box.
    static const double covered[] = {11, 21, 46};
    assert_int_equal(cJSON_GetArraySize(trace), COUNT_OF(covered));
    for (int i = 0; i < COUNT_OF(covered); i++) {
        assert_close(cJSON_GetArrayItem(trace, i)->child->next->valuedouble, covered[i] / 121,
                     1e-12);
    }
    cJSON_Delete(trace);
    analysis_free(&analysis);
}

TEST(a_front_along_a_bound_is_noticed) {
    StagedSearch search;
    staged_open(&search, STAGED_SPACE ", 'objectives': {'a': 'minimize', 'b': 'maximize'}");
    for (int i = 0; i < 20; i++) {
        // The best by either objective lie inside the range, and the rest of the front on its end.
        char *parameters = text_format("{'x': %g, 'kind': 'a'}", i < 3 || i > 16 ? 0.5 : 1);
        char *metrics = text_format("{'a': %d, 'b': %d}", i, i);
        staged_trial(&search, parameters, TRIAL_COMPLETE, metrics);
        free(parameters);
        free(metrics);
    }
    staged_close(&search);
    Analysis analysis = analyse_store();
    assert_contains(analysis.advice, "14 of the front's 20 trials lie at its upper end");
    analysis_free(&analysis);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(shares_match_the_ishigami_function_s_total_sobol_indices),
        scratch_test(effects_survive_diverged_trials_and_an_edge_is_noticed),
        scratch_test(what_gets_trials_pruned_matters),
        scratch_test(a_slow_start_that_gets_trials_pruned_does_not_matter),
        scratch_test(many_diverged_trials_do_not_hide_what_orders_the_rest),
        scratch_test(chance_is_not_called_reliable),
        scratch_test(nothing_matters_to_a_constant),
        scratch_test(a_front_along_a_bound_is_noticed),
        scratch_test(hypervolume_grows_with_the_front),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
