#include "tests/support/testing.h"
#include "tests/workflow/detector/simulated_runs.h"

static const double shares[PART_COUNT] = {0.6, 0.2, 0.2};
static const char data[] = "{'simulate': {'jobs': 12, 'runs': 203}}";

TEST(each_run_is_in_one_part_with_classes_in_proportion) {
    Dataset *dataset = test_dataset(data);
    DataSplit split = split_make(dataset, SPLIT_BY_RUN, 1);
    int seen[203] = {0};
    int counts[PART_COUNT][DATASET_MAX_CLASSES] = {{0}};
    int totals[DATASET_MAX_CLASSES] = {0};
    for (SplitPart part = 0; part < PART_COUNT; part++) {
        for (int m = 0; m < split.parts[part].count; m++) {
            const SubsetRun *member = &split.parts[part].members[m];
            seen[member->number]++;
            counts[part][member->run->label]++;
            totals[member->run->label]++;
            assert_memory_equal(member->job_labels, member->run->job_labels, 12);
        }
    }
    for (int r = 0; r < COUNT_OF(seen); r++) {
        assert_int_equal(seen[r], 1);
    }
    for (SplitPart part = 0; part < PART_COUNT; part++) {
        for (int c = 0; c < dataset->class_count; c++) {
            assert_close(counts[part][c], shares[part] * totals[c], 1);
        }
    }
    split_free(&split);
    dataset_free(dataset);
}

TEST(a_split_by_job_labels_each_job_in_one_part) {
    Dataset *dataset = test_dataset(data);
    DataSplit split = split_make(dataset, SPLIT_BY_JOB, 1);
    const size_t jobs = 203 * 12;
    int counts[PART_COUNT] = {0};
    for (size_t job = 0; job < jobs; job++) {
        int holders = 0;
        for (SplitPart part = 0; part < PART_COUNT; part++) {
            bool holds = split.parts[part].job_labels[job] != LABEL_LEFT_OUT;
            holders += holds;
            counts[part] += holds;
        }
        assert_int_equal(holders, 1);
    }
    for (SplitPart part = 0; part < PART_COUNT; part++) {
        assert_close(counts[part], shares[part] * (double)jobs, dataset->class_count);
    }
    split_free(&split);
    dataset_free(dataset);
}

static bool same_test_runs(const Dataset *dataset, uint64_t seed, uint64_t other_seed) {
    DataSplit a = split_make(dataset, SPLIT_BY_RUN, seed);
    DataSplit b = split_make(dataset, SPLIT_BY_RUN, other_seed);
    bool same = true;
    for (int m = 0; m < a.parts[PART_TEST].count; m++) {
        same &= a.parts[PART_TEST].members[m].run == b.parts[PART_TEST].members[m].run;
    }
    split_free(&a);
    split_free(&b);
    return same;
}

TEST(the_seed_alone_decides_the_split) {
    Dataset *dataset = test_dataset(data);
    assert_true(same_test_runs(dataset, 1, 1));
    assert_false(same_test_runs(dataset, 1, 2));
    dataset_free(dataset);
}

TEST(too_few_runs_are_refused) {
    Error error;
    DetectorSettings settings = test_settings(DETECTOR_GCN, "{}");
    assert_null(corpus_open(test_dataset("{'simulate': {'runs': 4}}"), &settings, 1, &error));
    assert_contains(error.message, "too few runs");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_run_is_in_one_part_with_classes_in_proportion),
        cmocka_unit_test(a_split_by_job_labels_each_job_in_one_part),
        cmocka_unit_test(the_seed_alone_decides_the_split),
        cmocka_unit_test(too_few_runs_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
