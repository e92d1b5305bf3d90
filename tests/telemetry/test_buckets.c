#include "common/base/rng.h"
#include "common/base/text.h"
#include "common/statistics/quantile.h"
#include "model/telemetry/input/buckets.h"
#include "tests/support/testing.h"

#include <stdlib.h>

static const BucketRules rules = {.bucket = 10, .hold = 2, .lateness = 1};

// Samples are "TIME:SENSOR=VALUE" with the sensors a and b. Rows are "STEP:A,B", after a bar where
// a new run starts.
static void expect_rows(const char *samples, const char *expected, int expected_late) {
    Buckets buckets = {0};
    Series rows = {0};
    int late = 0;
    for (char *end = NULL; *samples; samples = end) {
        SensorSample sample = {.time = strtod(samples, &end)};
        sample.column = (int16_t)(1 + end[1] - 'a');
        sample.value = strtof(end + 3, &end);
        late += !buckets_add(&buckets, &rules, &sample, &rows);
    }
    buckets_flush(&buckets, &rules, &rows);
    char *text = NULL;
    size_t length = 0;
    FILE *out = text_stream(&text, &length);
    for (int row = 0; row < rows.count; row++) {
        fprintf(out, "%s%ld", rows.flags[row] & ROW_FIRST ? "|" : " ", (long)rows.steps[row]);
        for (int column = 1; column < rows.width; column++) {
            fprintf(out, "%c%g", column == 1 ? ':' : ',', series_row(&rows, row)[column]);
        }
    }
    fclose(out);
    assert_string_equal(text, expected);
    assert_int_equal(late, expected_late);
    free(text);
    series_free(&rows);
    buckets_free(&buckets);
}

TEST(a_row_is_the_mean_of_its_bucket) {
    expect_rows("-1:a=9 0:a=1 4:a=2 9.9:a=6 10:a=5", "|-1:9 0:3 1:5", 0);
}

TEST(a_repeated_sample_counts_once) {
    expect_rows("0:a=1 0:a=1 5:a=3", "|0:2", 0);
    expect_rows("0:a=1 0:a=5", "|0:3", 0);
}

TEST(a_short_gap_holds_and_a_long_one_starts_a_new_run) {
    expect_rows("0:a=1 30:a=2", "|0:1 1:1 2:1 3:2", 0);
    expect_rows("0:a=1 40:a=2", "|0:1|4:2", 0);
}

TEST(one_silent_sensor_is_held_only_if_it_returns_soon) {
    expect_rows("0:a=1 0:b=7 10:a=2 20:a=3 30:a=4 30:b=8", "|0:1,7 1:2,7 2:3,7 3:4,8", 0);
    expect_rows("0:a=1 0:b=7 10:a=2 20:a=3 30:a=4 40:a=5 40:b=8",
                "|0:1,7 1:2,nan 2:3,nan 3:4,nan 4:5,8", 0);
    expect_rows("0:a=1 0:b=7 10:a=2 20:a=3 30:a=4 40:a=5", "|0:1,7 1:2,nan 2:3,nan 3:4,nan 4:5,nan",
                0);
}

TEST(late_samples_count_until_their_row_is_finished) {
    expect_rows("10:a=2 0:a=1 20:a=3 15:a=4", "|0:1 1:3 2:3", 0);
    expect_rows("0:a=1 10:a=2 20:a=3 5:a=9", "|0:1 1:2 2:3", 1);
}

TEST(one_sample_from_the_future_does_not_make_the_rest_late) {
    expect_rows("0:a=1 10:a=2 9e9:a=5 20:a=3 30:a=4", "|0:1 1:2|2:3 3:4", 0);
}

TEST(a_clock_that_was_far_ahead_is_followed_back_but_a_replay_is_not) {
    expect_rows("0:a=1 90000:a=2 90010:a=3 90020:a=4 90030:a=5 50:a=6 60:a=7",
                "|0:1|9000:2 9001:3|5:6 6:7", 0);
    expect_rows("0:a=1 90000:a=2 90010:a=3 90020:a=4 0:a=1 90000:a=2 90030:a=5",
                "|0:1|9000:2 9001:3 9002:4 9003:5", 2);
}

TEST(rows_rise_strictly_whatever_arrives) {
    Rng rng = rng_make(1, 0);
    Buckets buckets = {0};
    Series rows = {0};
    for (int i = 0; i < 20000; i++) {
        double jump = rng_below(&rng, 50) == 0 ? 300 : 15;
        SensorSample sample = {.time = 3 * i + jump * rng_normal(&rng),
                               .value = 1,
                               .column = (int16_t)rng_below(&rng, 4)};
        buckets_add(&buckets, &rules, &sample, &rows);
        assert_true(buckets.count <= 2 * (rules.hold + rules.lateness + 2));
    }
    assert_true(rows.count > 3000);
    for (int row = 1; row < rows.count; row++) {
        int64_t distance = rows.steps[row] - rows.steps[row - 1];
        assert_true(distance == 1 || (distance > 1 && (rows.flags[row] & ROW_FIRST)));
    }
    series_free(&rows);
    buckets_free(&buckets);
}

TEST(a_quantile_has_its_share_of_the_values_below_it) {
    Rng rng = rng_make(2, 0);
    for (int round = 0; round < 200; round++) {
        float values[41];
        for (int i = 0; i < COUNT_OF(values); i++) {
            values[i] = (float)rng_below(&rng, 1 + round);
        }
        int rank = rng_below(&rng, COUNT_OF(values));
        float found = quantile_select(values, COUNT_OF(values), rank / 40.0);
        int below = 0;
        int up_to = 0;
        for (int i = 0; i < COUNT_OF(values); i++) {
            below += values[i] < found;
            up_to += values[i] <= found;
        }
        assert_true(below <= rank && rank < up_to);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_row_is_the_mean_of_its_bucket),
        cmocka_unit_test(a_repeated_sample_counts_once),
        cmocka_unit_test(a_short_gap_holds_and_a_long_one_starts_a_new_run),
        cmocka_unit_test(one_silent_sensor_is_held_only_if_it_returns_soon),
        cmocka_unit_test(late_samples_count_until_their_row_is_finished),
        cmocka_unit_test(one_sample_from_the_future_does_not_make_the_rest_late),
        cmocka_unit_test(a_clock_that_was_far_ahead_is_followed_back_but_a_replay_is_not),
        cmocka_unit_test(rows_rise_strictly_whatever_arrives),
        cmocka_unit_test(a_quantile_has_its_share_of_the_values_below_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
