#include "model/telemetry/alerts/state.h"
#include "tests/support/testing.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { POWER = 1, TEMP, FAN, VOLTS, INTERVAL = 400, MAX_ROWS = 12 * INTERVAL, MAX_ALERTS = 200 };

typedef struct {
    int start, end;
    float peak;
    char blame[64];
} ReportedAlert;

// What goes wrong with one sensor. NaN silences it; a sensor of 0 means all.
typedef struct {
    int from, to, sensor;
    float shift;
} SensorFault;

// A monitor of one node, and what it has reported.
typedef struct {
    TelemetrySettings settings;
    Catalog catalog;
    Monitor monitor;
    SensorFault faults[3];
    float scores[MAX_ROWS];
    ReportedAlert alerts[MAX_ALERTS];
    int alert_count;
} Fixture;

static void on_rows(void *context, const Monitor *monitor, const ScoredRows *rows) {
    (void)monitor;
    Fixture *fixture = context;
    for (int row = 0; row < rows->scores->count; row++) {
        fixture->scores[rows->series->steps[rows->scores->from + row]] = rows->scores->scores[row];
    }
}

static void on_alert(void *context, const Monitor *monitor, int node, const Episode *episode) {
    (void)node;
    Fixture *fixture = context;
    assert_true(fixture->alert_count < MAX_ALERTS);
    ReportedAlert *alert = &fixture->alerts[fixture->alert_count++];
    *alert = (ReportedAlert){(int)episode->start, episode->open ? -1 : (int)episode->end,
                             episode->peak, ""};
    char *blame = episode_blame(episode, monitor->catalog);
    snprintf(alert->blame, sizeof alert->blame, "%s", blame);
    free(blame);
}

static void start_monitor(Fixture *fixture, int threads) {
    Error error;
    assert_ok(catalog_init(&fixture->catalog, &(TelemetryData){0}, &error), &error);
    fixture->monitor = (Monitor){.settings = &fixture->settings,
                                 .catalog = &fixture->catalog,
                                 .seed = 1,
                                 .threads = threads,
                                 .sink = {on_rows, on_alert, fixture},
                                 .silent = true};
}

static void stop_monitor(Fixture *fixture) {
    monitor_free(&fixture->monitor);
    catalog_free(&fixture->catalog);
}

static Fixture *fixture_create(const char *settings) {
    static const char *const names[] = {"power", "temp", "fan", "volts"};
    Fixture *fixture = memory_new(1, sizeof *fixture);
    Error error;
    cJSON *json = test_json(settings);
    assert_ok(telemetry_settings_read(&fixture->settings, json, &error), &error);
    cJSON_Delete(json);
    fixture->settings.bucket = 10;
    fixture->settings.interval = 10 * INTERVAL;
    fixture->settings.hidden_size = 16;
    start_monitor(fixture, 0);
    int number = 0;
    for (int i = 0; i < COUNT_OF(names); i++) {
        assert_ok(catalog_feature(&fixture->catalog, names[i], &number, &error), &error);
    }
    assert_ok(catalog_node(&fixture->catalog, "n1", &number, &error), &error);
    fixture->catalog.timing = TIMING_CLOCK;
    return fixture;
}

static void fixture_free(Fixture *fixture) {
    stop_monitor(fixture);
    free(fixture);
}

static float reading(const Fixture *fixture, int step, int sensor) {
    Rng rng = rng_make(step, sensor);
    double load = sin(step / 13.0) + 0.5 * sin(step / 5.1);
    const double healthy[] = {[POWER] = 200 + 50 * load + 2 * rng_normal(&rng),
                              [TEMP] = 60 + 10 * load + 0.5 * rng_normal(&rng),
                              [FAN] = 3000 + 500 * load + 30 * rng_normal(&rng),
                              [VOLTS] = 12};
    double value = healthy[sensor];
    for (const SensorFault *fault = fixture->faults; fault < fixture->faults + 3; fault++) {
        if (step >= fault->from && step < fault->to &&
            (fault->sensor == sensor || fault->sensor == 0)) {
            value += fault->shift;
        }
    }
    return (float)value;
}

static void feed(Fixture *fixture, int from, int to) {
    for (int step = from; step < to; step++) {
        for (int sensor = POWER; sensor <= VOLTS; sensor++) {
            SensorSample sample = {10.0 * step, reading(fixture, step, sensor),
                                   .column = (int16_t)sensor};
            if (!isnan(sample.value)) {
                monitor_add_sample(&fixture->monitor, &sample);
            }
        }
    }
}

static Fixture *monitor_for(int rows, const char *settings, SensorFault first, SensorFault second) {
    Fixture *fixture = fixture_create(settings);
    fixture->faults[0] = first;
    fixture->faults[1] = second;
    feed(fixture, 0, rows);
    monitor_finish(&fixture->monitor);
    return fixture;
}

static const SensorFault none;

static void assert_alert(const ReportedAlert *alert, int from, int to, const char *blame) {
    assert_close(alert->start, from, 10);
    assert_close(alert->end, to, 10);
    assert_string_equal(alert->blame, blame);
}

TEST(a_fault_within_the_usual_range_is_one_alert_that_blames_its_sensor) {
    Fixture *fixture = monitor_for(3 * INTERVAL, "{}", (SensorFault){900, 960, TEMP, 8}, none);
    assert_true(isnan(fixture->scores[INTERVAL - 1]) && !isnan(fixture->scores[INTERVAL]));
    assert_int_equal(fixture->alert_count, 1);
    assert_alert(&fixture->alerts[0], 900, 960, "temp");
    fixture_free(fixture);
}

TEST(a_past_fault_hides_the_next_only_from_the_papers_rule) {
    SensorFault first = {600, 680, TEMP, 30};
    SensorFault second = {1000, 1060, TEMP, 12};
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
    static const SensorFault past[] = {{150, 190, TEMP, 25}, {150, 151, TEMP, 65535}};
    for (int i = 0; i < COUNT_OF(past); i++) {
        Fixture *fixture =
            monitor_for(3 * INTERVAL, "{}", past[i], (SensorFault){900, 960, TEMP, 10});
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
    RowScores scores = decision_score(node->profile, &fixture->settings, &previous, 0, INTERVAL);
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

TEST(a_long_gap_raises_no_alert_and_has_no_scores) {
    Fixture *fixture = monitor_for(3 * INTERVAL, "{}", (SensorFault){500, 540, 0, NAN},
                                   (SensorFault){700, 760, FAN, NAN});
    assert_int_equal(fixture->alert_count, 0);
    assert_true(fixture->scores[499] > 0 && fixture->scores[500] == 0 && fixture->scores[540] > 0);
    assert_true(fixture->scores[699] > 0 && isnan(fixture->scores[700]) &&
                fixture->scores[760] > 0);
    fixture_free(fixture);
}

TEST(a_dead_sensor_is_left_out_of_the_next_profile) {
    Fixture *fixture = monitor_for(3 * INTERVAL, "{}", (SensorFault){500, MAX_ROWS, FAN, NAN},
                                   (SensorFault){1000, 1060, TEMP, 25});
    assert_int_equal(fixture->monitor.nodes[0].profile->shape.features, 3);
    assert_int_equal(fixture->alert_count, 1);
    assert_close(fixture->alerts[0].start, 1000, 10);
    fixture_free(fixture);
}

TEST(a_lasting_change_becomes_normal_and_memory_stays_flat) {
    Fixture *fixture = monitor_for(8 * INTERVAL, "{'memory': 3, 'epochs': 10}",
                                   (SensorFault){700, MAX_ROWS, TEMP, 20}, none);
    assert_close(fixture->alerts[0].start, 700, 10);
    assert_true(fixture->alerts[0].end > 700 + 1.5 * INTERVAL);
    assert_true(fixture->alerts[fixture->alert_count - 1].end < 5 * INTERVAL);
    assert_true(fixture->monitor.nodes[0].rows.count <= 4 * INTERVAL);
    fixture_free(fixture);
}

static void restart(Fixture *fixture, int threads) {
    Error error;
    monitor_pause(&fixture->monitor);
    assert_ok(state_save(&fixture->monitor, "state", &error), &error);
    stop_monitor(fixture);
    start_monitor(fixture, threads);
    fixture->settings = (TelemetrySettings){0};
    assert_ok(state_load(&fixture->monitor, &fixture->settings, NULL, "state", &error), &error);
}

TEST(restarts_threads_and_batches_change_no_result) {
    static const int stops[] = {1, 200, 402, 410, 411, 650, 703, 812, 930, 3 * INTERVAL};
    SensorFault fault = {900, 960, TEMP, 15};
    SensorFault gap = {700, 706, FAN, NAN};
    Fixture *whole = monitor_for(3 * INTERVAL, "{'epochs': 8}", fault, gap);
    Fixture *parts = fixture_create("{'epochs': 8}");
    memcpy(parts->faults, whole->faults, sizeof parts->faults);
    for (int i = 0; i < COUNT_OF(stops); i++) {
        feed(parts, i > 0 ? stops[i - 1] : 0, stops[i]);
        restart(parts, i % 3);
    }
    monitor_finish(&parts->monitor);
    assert_memory_equal(parts->scores, whole->scores, sizeof parts->scores);
    assert_true(whole->alert_count > 0);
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
    fixture->faults[0] = (SensorFault){1300, MAX_ROWS, TEMP, 20};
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

TEST(a_node_that_dies_of_its_fault_still_alerts) {
    Fixture *fixture = fixture_create("{}");
    fixture->faults[0] = (SensorFault){597, 600, TEMP, 40};
    feed(fixture, 0, 600);
    int other = 0;
    Error error;
    assert_ok(catalog_node(&fixture->catalog, "n2", &other, &error), &error);
    for (int step = 600; step < 650; step++) {
        monitor_add_sample(&fixture->monitor,
                           &(SensorSample){10.0 * step, 1, other, .column = POWER});
    }
    monitor_catch_up(&fixture->monitor);
    monitor_close_silent(&fixture->monitor, 1000);
    monitor_close_silent(&fixture->monitor, 1100);
    assert_int_equal(fixture->alert_count, 0);
    monitor_close_silent(&fixture->monitor, 1200);
    assert_int_equal(fixture->alert_count, 1);
    assert_int_equal(fixture->alerts[0].end, 599);
    fixture_free(fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fault_within_the_usual_range_is_one_alert_that_blames_its_sensor),
        cmocka_unit_test(a_past_fault_hides_the_next_only_from_the_papers_rule),
        cmocka_unit_test(a_fault_in_what_it_first_learns_from_is_left_out),
        cmocka_unit_test(
            the_papers_threshold_is_each_features_largest_error_of_the_previous_interval),
        cmocka_unit_test(a_long_gap_raises_no_alert_and_has_no_scores),
        cmocka_unit_test(a_dead_sensor_is_left_out_of_the_next_profile),
        cmocka_unit_test(a_lasting_change_becomes_normal_and_memory_stays_flat),
        cmocka_unit_test(a_node_that_dies_of_its_fault_still_alerts),
        scratch_test(restarts_threads_and_batches_change_no_result),
        scratch_test(saved_state_refuses_another_network_and_takes_another_margin),
        scratch_test(a_live_monitor_scores_and_announces_while_it_retrains),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
