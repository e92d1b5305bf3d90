// Groups, folds, and the threshold of a model that learns without labels.
#include "common/base/text.h"
#include "common/statistics/ranking.h"
#include "model/workflow/detector/cross_validation.h"
#include "model/workflow/detector/threshold.h"
#include "model/workflow/runs/groups.h"
#include "tests/support/testing.h"
#include "tests/workflow/detector/simulated_runs.h"

#include <math.h>
#include <stdlib.h>

enum { DAYS = 12, RUNS_A_DAY = 4, NORMAL_DAYS = 4 };

#define WORKFLOW "'workflows': [{'dag': 'dag.json', 'runs': ['*/*.csv']}]"

// A run's time tells its day: 100 s on day 1, 200 s on day 2, and so on.
static void write_days(void) {
    setenv("WFHPS_CACHE", "", true);
    write_json("dag.json", "{'a': []}");
    for (int i = 0; i < DAYS * RUNS_A_DAY; i++) {
        int day = i / RUNS_A_DAY;
        char *path = text_format("%s/day%d-%d.csv", day < NORMAL_DAYS ? "normal" : "cpu_2", day, i);
        char *text =
            text_format(",execute_start,runtime\na,%d,%d\n",
                        1600000000 + 86400 * day + 900 * (i % RUNS_A_DAY), 100 * (day + 1));
        write_text(path, text);
        free(path);
        free(text);
    }
}

static unsigned days_in(const Subset *subset) {
    unsigned days = 0;
    for (int m = 0; m < subset->count; m++) {
        days |= 1U << (int)(subset->members[m].run->features[1] / 100 - 1);
    }
    return days;
}

static CrossValidation *open_folds(const char *data, const char *model, Error *error) {
    DetectorSettings settings = test_settings(DETECTOR_GCN, model);
    return cross_validation_open(test_dataset(data), &settings, 1, true, error);
}

TEST(each_day_is_tested_or_else_validated_once_and_never_trained_on_meanwhile) {
    static const char *const data[] = {"{" WORKFLOW "}", "{" WORKFLOW ", 'group': 'day(\\\\d+)-'}"};
    const unsigned every_day = (1U << DAYS) - 1;
    write_days();
    for (int i = 0; i < COUNT_OF(data); i++) {
        Error error;
        CrossValidation *validation = open_folds(data[i], "{'split': 'group', 'folds': 5}", &error);
        assert_ok(validation, &error);
        assert_int_equal(validation->whole->dataset->group_count, DAYS);
        assert_int_equal(validation->fold_count, NORMAL_DAYS - 1);
        unsigned tested = days_in(&validation->whole->split.parts[PART_TEST]);
        assert_int_equal(days_in(&validation->whole->split.parts[PART_TRAINING]),
                         every_day & ~tested);
        unsigned seen = tested;
        for (int f = 0; f < validation->fold_count; f++) {
            const Subset *parts = validation->folds[f]->split.parts;
            unsigned validated = days_in(&parts[PART_VALIDATION]);
            assert_int_equal(validated & seen, 0);
            assert_int_equal(days_in(&parts[PART_TRAINING]), every_day & ~tested & ~validated);
            seen |= validated;
        }
        assert_int_equal(seen, every_day);
        cross_validation_close(validation);
    }
}

TEST(labels_that_coincide_with_groups_are_noticed) {
    write_days();
    Dataset *by_day = test_dataset("{" WORKFLOW "}");
    Dataset *mixed = test_dataset("{" WORKFLOW ", 'group': '([0-9])\\\\.csv'}");
    assert_true(groups_coincide_with_labels(by_day));
    assert_false(groups_coincide_with_labels(mixed));
    dataset_free(by_day);
    dataset_free(mixed);
    Error error;
    assert_null(
        open_folds("{" WORKFLOW ", 'group': '(normal|cpu)'}", "{'split': 'group'}", &error));
    assert_contains(error.message, "too few groups");
    assert_false(groups_check_pattern("day[0-9]", &error));
    assert_contains(error.message, "parentheses");
}

// Nothing perturbs is_clustered, so here it numbers the source.
TEST(copies_with_injected_faults_come_from_their_own_part) {
    setenv("WFHPS_CACHE", "", true);
    write_json("dag.json", "{'a': []}");
    for (int i = 0; i < 20; i++) {
        char *path = text_format("runs/%d.csv", i);
        char *text = text_format(",is_clustered,runtime\na,%d,100\n", i);
        write_text(path, text);
        free(path);
        free(text);
    }
    Error error;
    CrossValidation *validation =
        open_folds("{" WORKFLOW ", 'labels': 'none'}", "{'folds': 2}", &error);
    assert_ok(validation, &error);
    unsigned seen = 0;
    for (SplitPart part = 0; part < PART_COUNT; part++) {
        const Subset *copies = &validation->folds[0]->split.parts[part];
        unsigned sources = 0;
        for (int m = 0; m < copies->count; m++) {
            sources |= 1U << (int)copies->members[m].run->features[0];
        }
        assert_int_equal(sources & seen, 0);
        seen |= sources;
    }
    assert_int_equal(seen, (1U << 20) - 1);
    cross_validation_close(validation);
}

// With exponential scores, the share of normal runs above a threshold t is exp(-t).
static double mean_false_alarms(int count, int bad) {
    enum { SETS = 2000, MOST = 200 };
    Rng rng = rng_make(count, bad);
    double total = 0;
    for (int set = 0; set < SETS; set++) {
        double scores[MOST];
        for (int i = 0; i < count; i++) {
            scores[i] = i < bad ? 30 : -log(1 - rng_uniform(&rng));
        }
        double *sorted = ranking_sorted(scores, count);
        total += exp(-threshold_from_scores(sorted, count, 0.05).log_odds);
        free(sorted);
    }
    return total / SETS;
}

TEST(the_threshold_keeps_to_its_share_and_ignores_a_few_bad_runs) {
    static const int cases[][2] = {{20, 0}, {40, 0}, {40, 4}, {200, 0}, {200, 20}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_close(mean_false_alarms(cases[i][0], cases[i][1]), 0.035, 0.015);
    }
    assert_true(mean_false_alarms(4, 0) < 0.2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(each_day_is_tested_or_else_validated_once_and_never_trained_on_meanwhile),
        scratch_test(labels_that_coincide_with_groups_are_noticed),
        scratch_test(copies_with_injected_faults_come_from_their_own_part),
        cmocka_unit_test(the_threshold_keeps_to_its_share_and_ignores_a_few_bad_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
