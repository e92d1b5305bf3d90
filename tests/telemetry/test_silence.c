#include "tests/support/testing.h"
#include "tests/telemetry/monitored_node.h"

#include <math.h>

static void assert_silence(const ReportedAlert *alert, int start, int end, const char *blame) {
    assert_int_equal(alert->start, start);
    assert_int_equal(alert->end, end);
    assert_string_equal(alert->blame, blame);
    assert_true(score_alerts(alert->peak));
}

static void feed_other_node(Fixture *fixture, int from, int to) {
    int other = 0;
    Error error;
    assert_ok(catalog_node(&fixture->catalog, "n2", &other, &error), &error);
    for (int step = from; step < to; step++) {
        monitor_add_sample(&fixture->monitor,
                           &(SensorSample){10.0 * step, 1, other, .column = POWER});
    }
}

static void look_live(Fixture *fixture, double seconds) {
    monitor_catch_up(&fixture->monitor);
    monitor_find_silent(&fixture->monitor, seconds);
    monitor_announce(&fixture->monitor);
}

TEST(only_a_gap_that_outlasts_the_allowed_silence_is_an_alert) {
    SensorFault allowed = {100, 112, 0, .shift = NAN};
    SensorFault longer = {200, 213, 0, .shift = NAN};
    Fixture *fixture = monitor_for(300, "{}", allowed, longer);
    assert_int_equal(fixture->alert_count, 1);
    assert_silence(&fixture->alerts[0], 200, 212, "(silent)");
    Fixture *patient = monitor_for(300, "{'silence': '5m'}", allowed, longer);
    assert_int_equal(patient->alert_count, 0);
    fixture_free(fixture);
    fixture_free(patient);
}

TEST(a_dead_sensor_is_an_alert_and_the_others_are_still_scored) {
    Fixture *fixture = monitor_for(3 * INTERVAL, "{}", (SensorFault){500, 1100, FAN, .shift = NAN},
                                   (SensorFault){600, 660, TEMP, .shift = 25});
    assert_int_equal(fixture->alert_count, 2);
    assert_close(fixture->alerts[0].start, 600, 10);
    assert_contains(fixture->alerts[0].blame, "temp");
    // It outlasts the retraining that leaves the sensor out.
    assert_silence(&fixture->alerts[1], 500, 1099, "fan (silent)");
    assert_int_equal(fixture->monitor.nodes[0].profile->shape.features, 3);
    fixture_free(fixture);
}

TEST(a_node_that_dies_of_its_fault_raises_both_alerts) {
    Fixture *fixture = fixture_create("{}");
    fixture->faults[0] = (SensorFault){597, 600, TEMP, .shift = 40};
    feed(fixture, 0, 600);
    feed_other_node(fixture, 599, 612);
    look_live(fixture, 0);
    assert_int_equal(fixture->alert_count, 0);
    restart(fixture, 0);
    feed_other_node(fixture, 612, 620);
    look_live(fixture, 0);
    assert_int_equal(fixture->alert_count, 2);
    assert_int_equal(fixture->alerts[0].end, 599);
    assert_silence(&fixture->alerts[1], 600, -1, "(silent)");
    restart(fixture, 0);
    look_live(fixture, 0);
    feed(fixture, 620, 621);
    assert_int_equal(fixture->alert_count, 3);
    assert_silence(&fixture->alerts[2], 600, 619, "(silent)");
    fixture_free(fixture);
}

TEST(a_live_stream_that_stops_is_silent_by_the_clock) {
    Fixture *fixture = fixture_create("{}");
    feed(fixture, 0, 50);
    look_live(fixture, 120);
    look_live(fixture, 20);
    assert_int_equal(fixture->alert_count, 0);
    look_live(fixture, 0);
    assert_int_equal(fixture->alert_count, 1);
    assert_silence(&fixture->alerts[0], 50, -1, "(silent)");
    // The samples were only held up, so the next batch may take as long.
    feed(fixture, 50, 65);
    look_live(fixture, 150);
    look_live(fixture, 150);
    assert_int_equal(fixture->alert_count, 2);
    look_live(fixture, 0);
    assert_silence(&fixture->alerts[2], 65, -1, "(silent)");
    fixture_free(fixture);
}

TEST(a_wrong_clock_and_the_monitors_own_downtime_are_no_silence) {
    Fixture *fixture = fixture_create("{}");
    for (int step = 0; step < 100; step++) {
        feed(fixture, step, step + 1);
        feed_other_node(fixture, step + 360, step + 361);
        look_live(fixture, 1);
    }
    assert_int_equal(fixture->alert_count, 0);
    fixture_free(fixture);

    fixture = fixture_create("{}");
    feed(fixture, 0, 100);
    restart(fixture, 0);
    feed(fixture, 200, 300);
    monitor_finish(&fixture->monitor);
    assert_int_equal(fixture->alert_count, 0);
    fixture_free(fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_gap_that_outlasts_the_allowed_silence_is_an_alert),
        cmocka_unit_test(a_dead_sensor_is_an_alert_and_the_others_are_still_scored),
        scratch_test(a_node_that_dies_of_its_fault_raises_both_alerts),
        cmocka_unit_test(a_live_stream_that_stops_is_silent_by_the_clock),
        scratch_test(a_wrong_clock_and_the_monitors_own_downtime_are_no_silence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
