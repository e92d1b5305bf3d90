#include "model/telemetry/alerts/state.h"
#include "tests/support/testing.h"
#include "tests/telemetry/monitored_node.h"

#include <math.h>
#include <string.h>

TEST(a_fault_within_the_usual_range_is_one_alert_that_blames_its_sensor) {
    Fixture *fixture =
        monitor_for(3 * INTERVAL, "{}", (SensorFault){900, 960, TEMP, .shift = 8}, none);
    assert_true(isnan(fixture->scores[INTERVAL - 1]) && !isnan(fixture->scores[INTERVAL]));
    assert_int_equal(fixture->alert_count, 1);
    assert_alert(&fixture->alerts[0], 900, 960, "temp");
    fixture_free(fixture);
}

TEST(a_past_fault_hides_the_next_only_from_the_papers_rule) {
    SensorFault first = {600, 680, TEMP, .shift = 30};
    SensorFault second = {1000, 1060, TEMP, .shift = 12};
    Fixture *ours = monitor_for(3 * INTERVAL, "{}", first, second);
    assert_int_equal(ours->alert_count, 2);
    assert_alert(&ours->alerts[1], 1000, 1060, "temp");
    const char *paper = "{'preset': 'paper', 'depth': 1, 'epochs': 20}";
    Fixture *misled = monitor_for(3 * INTERVAL, paper, first, second);
    Fixture *clean = monitor_for(3 * INTERVAL, paper, none, second);
    int caught[2] = {0};
    for (int step = second.from; step < second.to; step++) {
        caught[0] += score_alerts(misled->scores[step]);
        caught[1] += score_alerts(clean->scores[step]);
    }
    assert_true(caught[0] < 5 && caught[1] > 15);
    fixture_free(ours);
    fixture_free(misled);
    fixture_free(clean);
}

TEST(a_fault_in_what_it_first_learns_from_is_left_out) {
    static const SensorFault past[] = {{150, 190, TEMP, .shift = 25},
                                       {150, 151, TEMP, .shift = 65535}};
    for (int i = 0; i < COUNT_OF(past); i++) {
        Fixture *fixture =
            monitor_for(3 * INTERVAL, "{}", past[i], (SensorFault){900, 960, TEMP, .shift = 10});
        assert_int_equal(fixture->alert_count, 1);
        assert_alert(&fixture->alerts[0], 900, 960, "temp");
        fixture_free(fixture);
    }
}

TEST(the_papers_threshold_is_each_features_largest_error_of_the_previous_interval) {
    Fixture *fixture = monitor_for(INTERVAL + 50, "{'preset': 'paper', 'epochs': 2}", none, none);
    Series previous = {0};
    const NodeState *node = &fixture->monitor.nodes[0];
    series_append_rows(&previous, &node->rows, 0, INTERVAL);
    RowScores scores =
        decision_score(&(ViewScorer){.profile = node->profile, .settings = &fixture->settings},
                       &previous, 0, INTERVAL);
    for (int i = 0; i < scores.features; i++) {
        float largest = 0;
        for (int row = 0; row < INTERVAL; row++) {
            largest = fmaxf(largest, fabsf(scores.errors[row * scores.features + i]));
        }
        const FeatureProfile *feature = &node->profile->features[i];
        if (node->profile->columns[i] != VOLTS) {
            assert_close(feature->largest_error, largest, 0);
        } else {
            assert_true(feature->deviation == 0);
            assert_true(feature->largest_error >= feature->resolution / 2);
        }
    }
    row_scores_free(&scores);
    series_free(&previous);
    fixture_free(fixture);
}

TEST(under_v1_a_long_gap_raises_no_alert_and_has_no_scores) {
    Fixture *fixture =
        monitor_for(3 * INTERVAL, "{'preset': 'v1'}", (SensorFault){500, 540, 0, .shift = NAN},
                    (SensorFault){700, 760, FAN, .shift = NAN});
    assert_int_equal(fixture->alert_count, 0);
    assert_true(fixture->scores[499] > 0 && fixture->scores[500] == 0 && fixture->scores[540] > 0);
    assert_true(fixture->scores[699] > 0 && isnan(fixture->scores[700]) &&
                fixture->scores[760] > 0);
    fixture_free(fixture);
}

TEST(under_v1_a_lasting_change_becomes_normal_and_memory_stays_flat) {
    Fixture *fixture = monitor_for(8 * INTERVAL, "{'preset': 'v1', 'memory': 3, 'epochs': 10}",
                                   (SensorFault){700, MAX_ROWS, TEMP, .shift = 20}, none);
    assert_close(fixture->alerts[0].start, 700, 10);
    assert_true(fixture->alerts[0].end > 700 + 1.5 * INTERVAL);
    assert_true(fixture->alerts[fixture->alert_count - 1].end < 5 * INTERVAL);
    assert_true(fixture->monitor.nodes[0].rows.count <= 4 * INTERVAL);
    fixture_free(fixture);
}

TEST(restarts_threads_and_batches_change_no_result) {
    static const int stops[] = {1, 200, 402, 410, 411, 650, 703, 812, 930, 3 * INTERVAL};
    SensorFault fault = {900, 960, TEMP, .shift = 15};
    SensorFault gap = {690, 815, FAN, .shift = NAN};
    Fixture *whole = monitor_for(3 * INTERVAL, "{'epochs': 8}", fault, gap);
    Fixture *parts = fixture_create("{'epochs': 8}");
    memcpy(parts->faults, whole->faults, sizeof parts->faults);
    for (int i = 0; i < COUNT_OF(stops); i++) {
        feed(parts, i > 0 ? stops[i - 1] : 0, stops[i]);
        restart(parts, i % 3);
    }
    monitor_finish(&parts->monitor);
    assert_memory_equal(parts->scores, whole->scores, sizeof parts->scores);
    assert_int_equal(whole->alert_count, 2);
    assert_memory_equal(parts->alerts, whole->alerts, sizeof parts->alerts);
    fixture_free(whole);
    fixture_free(parts);
}

TEST(saved_state_refuses_another_network_and_takes_another_margin) {
    Fixture *fixture = monitor_for(20, "{}", none, none);
    restart(fixture, 0);
    static const char *const changes[] = {"{'window': 5}", "{'margin': 2, 'window': 4}"};
    for (int i = 0; i < COUNT_OF(changes); i++) {
        stop_monitor(fixture);
        start_monitor(fixture, 0);
        Error error;
        cJSON *model = test_json(changes[i]);
        bool loaded = state_load(&fixture->monitor, &fixture->settings, model, "state", &error);
        cJSON_Delete(model);
        assert_int_equal(loaded, i);
        if (!loaded) {
            assert_contains(error.message, "state: it was trained with another model.window");
        }
    }
    assert_close(fixture->settings.margin, 2, 0);
    fixture_free(fixture);
}

TEST(a_live_monitor_scores_and_announces_while_it_retrains) {
    Fixture *fixture = fixture_create("{}");
    fixture->faults[0] = (SensorFault){1300, MAX_ROWS, TEMP, .shift = 20};
    feed(fixture, 0, INTERVAL + 50);
    restart(fixture, 1);
    fixture->monitor.retraining = RETRAIN_BACKGROUND;
    fixture->settings.epochs = 1000000;
    feed(fixture, INTERVAL + 50, 1350);
    monitor_catch_up(&fixture->monitor);
    monitor_announce(&fixture->monitor);
    monitor_announce(&fixture->monitor);
    assert_non_null(fixture->monitor.nodes[0].training_job);
    assert_int_equal(fixture->alert_count, 1);
    assert_close(fixture->alerts[0].start, 1300, 10);
    assert_int_equal(fixture->alerts[0].end, -1);
    fixture_free(fixture);
}

TEST(glitches_in_the_history_hide_no_fault) {
    static const SensorFault glitches[] = {{0, INTERVAL, TEMP, .shift = 65535, .period = 90},
                                           {0, INTERVAL, TEMP, .shift = -200, .period = 9},
                                           {0, INTERVAL, 0, .shift = 3e38F, .period = 31}};
    for (int i = 0; i < COUNT_OF(glitches); i++) {
        Fixture *fixture = monitor_for(2 * INTERVAL, "{}", glitches[i],
                                       (SensorFault){600, 630, TEMP, .shift = 15});
        assert_int_equal(fixture->alert_count, 1);
        assert_alert(&fixture->alerts[0], 600, 630, "temp");
        fixture_free(fixture);
    }
    Fixture *brief =
        monitor_for(2 * INTERVAL, "{}", glitches[0], (SensorFault){600, 602, TEMP, .shift = 90});
    assert_true(score_alerts(brief->scores[600]));
    fixture_free(brief);
}

TEST(a_lasting_shift_is_one_short_episode_and_slow_drift_none) {
    Fixture *shift =
        monitor_for(6 * INTERVAL, "{}", (SensorFault){700, MAX_ROWS, TEMP, .shift = 20}, none);
    assert_int_equal(shift->alert_count, 1);
    assert_close(shift->alerts[0].start, 700, 10);
    assert_in_range(shift->alerts[0].end, 850, 950);
    Fixture *drift =
        monitor_for(6 * INTERVAL, "{}", (SensorFault){500, MAX_ROWS, TEMP, .slope = 0.004F}, none);
    assert_int_equal(drift->alert_count, 0);
    fixture_free(shift);
    fixture_free(drift);
}

TEST(a_higher_rate_of_false_alerts_lowers_the_threshold) {
    SensorFault slight = {600, 660, TEMP, .shift = 4};
    Fixture *eager = monitor_for(2 * INTERVAL, "{'false_alerts': 0.05}", slight, none);
    Fixture *wary = monitor_for(2 * INTERVAL, "{'false_alerts': 1e-9}", slight, none);
    assert_true(score_alerts(eager->scores[630]));
    assert_int_equal(wary->alert_count, 0);
    fixture_free(eager);
    fixture_free(wary);
}

TEST(a_feature_that_joins_an_episode_is_announced) {
    Fixture *fixture = fixture_create("{}");
    fixture->faults[0] = (SensorFault){500, MAX_ROWS, VOLTS, .shift = 1000};
    fixture->faults[1] = (SensorFault){600, MAX_ROWS, TEMP, .shift = 60};
    feed(fixture, 0, 450);
    for (int row = 450; row < 650; row++) {
        feed(fixture, row, row + 1);
        monitor_catch_up(&fixture->monitor);
        monitor_announce(&fixture->monitor);
    }
    assert_int_equal(fixture->alert_count, 2);
    assert_string_equal(fixture->alerts[0].blame, "volts");
    assert_string_equal(fixture->alerts[1].blame, "volts, temp");
    assert_int_equal(fixture->alerts[1].start, fixture->alerts[0].start);
    fixture_free(fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fault_within_the_usual_range_is_one_alert_that_blames_its_sensor),
        cmocka_unit_test(a_past_fault_hides_the_next_only_from_the_papers_rule),
        cmocka_unit_test(a_fault_in_what_it_first_learns_from_is_left_out),
        cmocka_unit_test(
            the_papers_threshold_is_each_features_largest_error_of_the_previous_interval),
        cmocka_unit_test(under_v1_a_long_gap_raises_no_alert_and_has_no_scores),
        cmocka_unit_test(under_v1_a_lasting_change_becomes_normal_and_memory_stays_flat),
        cmocka_unit_test(glitches_in_the_history_hide_no_fault),
        cmocka_unit_test(a_lasting_shift_is_one_short_episode_and_slow_drift_none),
        cmocka_unit_test(a_higher_rate_of_false_alerts_lowers_the_threshold),
        cmocka_unit_test(a_feature_that_joins_an_episode_is_announced),
        scratch_test(restarts_threads_and_batches_change_no_result),
        scratch_test(saved_state_refuses_another_network_and_takes_another_margin),
        scratch_test(a_live_monitor_scores_and_announces_while_it_retrains),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
