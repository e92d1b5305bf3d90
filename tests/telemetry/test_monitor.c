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
} Alert;

// What goes wrong with one sensor. NaN silences it; a sensor of 0 means all.
typedef struct {
    int from, to, sensor;
    float shift;
} Trouble;

// A monitor of one node, and what it has reported.
typedef struct {
    TelemetrySettings settings;
    Catalog catalog;
    Monitor monitor;
    Trouble troubles[3];
    float scores[MAX_ROWS];
    Alert alerts[MAX_ALERTS];
    int alert_count;
} Rig;

static void on_rows(void *context, const Monitor *monitor, const ScoredRows *rows) {
    (void)monitor;
    Rig *rig = context;
    for (int row = 0; row < rows->verdicts->count; row++) {
        rig->scores[rows->series->steps[rows->verdicts->from + row]] = rows->verdicts->scores[row];
    }
}

static void on_alert(void *context, const Monitor *monitor, int node, const Episode *episode) {
    (void)node;
    Rig *rig = context;
    assert_true(rig->alert_count < MAX_ALERTS);
    Alert *alert = &rig->alerts[rig->alert_count++];
    *alert =
        (Alert){(int)episode->start, episode->open ? -1 : (int)episode->end, episode->peak, ""};
    char *blame = episode_blame(episode, monitor->catalog);
    snprintf(alert->blame, sizeof alert->blame, "%s", blame);
    free(blame);
}

static void start_monitor(Rig *rig, int threads) {
    Error error;
    assert_ok(catalog_init(&rig->catalog, &(TelemetryData){0}, &error), &error);
    rig->monitor = (Monitor){.settings = &rig->settings,
                             .catalog = &rig->catalog,
                             .seed = 1,
                             .threads = threads,
                             .sink = {on_rows, on_alert, rig},
                             .silent = true};
}

static void stop_monitor(Rig *rig) {
    monitor_free(&rig->monitor);
    catalog_free(&rig->catalog);
}

static Rig *rig_create(const char *settings) {
    static const char *const names[] = {"power", "temp", "fan", "volts"};
    Rig *rig = memory_new(1, sizeof *rig);
    Error error;
    cJSON *json = test_json(settings);
    assert_ok(telemetry_settings_read(&rig->settings, json, &error), &error);
    cJSON_Delete(json);
    rig->settings.interval = 10 * INTERVAL;
    rig->settings.hidden_size = 16;
    start_monitor(rig, 0);
    int number = 0;
    for (int i = 0; i < COUNT_OF(names); i++) {
        assert_ok(catalog_feature(&rig->catalog, names[i], &number, &error), &error);
    }
    assert_ok(catalog_node(&rig->catalog, "n1", &number, &error), &error);
    rig->catalog.timing = TIMING_CLOCK;
    return rig;
}

static void rig_free(Rig *rig) {
    stop_monitor(rig);
    free(rig);
}

static float reading(const Rig *rig, int step, int sensor) {
    Rng rng = rng_make(step, sensor);
    double load = sin(step / 13.0) + 0.5 * sin(step / 5.1);
    const double healthy[] = {[POWER] = 200 + 50 * load + 2 * rng_normal(&rng),
                              [TEMP] = 60 + 10 * load + 0.5 * rng_normal(&rng),
                              [FAN] = 3000 + 500 * load + 30 * rng_normal(&rng),
                              [VOLTS] = 12};
    double value = healthy[sensor];
    for (const Trouble *trouble = rig->troubles; trouble < rig->troubles + 3; trouble++) {
        if (step >= trouble->from && step < trouble->to &&
            (trouble->sensor == sensor || trouble->sensor == 0)) {
            value += trouble->shift;
        }
    }
    return (float)value;
}

static void feed(Rig *rig, int from, int to) {
    for (int step = from; step < to; step++) {
        for (int sensor = POWER; sensor <= VOLTS; sensor++) {
            Sample sample = {10.0 * step, reading(rig, step, sensor), .column = (int16_t)sensor};
            if (!isnan(sample.value)) {
                monitor_add_sample(&rig->monitor, &sample);
            }
        }
    }
}

static Rig *watch_for(int rows, const char *settings, Trouble first, Trouble second) {
    Rig *rig = rig_create(settings);
    rig->troubles[0] = first;
    rig->troubles[1] = second;
    feed(rig, 0, rows);
    monitor_finish(&rig->monitor);
    return rig;
}

static const Trouble none;

static void assert_alert(const Alert *alert, int from, int to, const char *blame) {
    assert_close(alert->start, from, 10);
    assert_close(alert->end, to, 10);
    assert_string_equal(alert->blame, blame);
}

TEST(a_fault_within_the_usual_range_is_one_alert_that_blames_its_sensor) {
    Rig *rig = watch_for(3 * INTERVAL, "{}", (Trouble){900, 960, TEMP, 8}, none);
    assert_true(isnan(rig->scores[INTERVAL - 1]) && !isnan(rig->scores[INTERVAL]));
    assert_int_equal(rig->alert_count, 1);
    assert_alert(&rig->alerts[0], 900, 960, "temp");
    rig_free(rig);
}

TEST(a_past_fault_hides_the_next_only_from_the_papers_rule) {
    Trouble first = {600, 680, TEMP, 30};
    Trouble second = {1000, 1060, TEMP, 12};
    Rig *ours = watch_for(3 * INTERVAL, "{}", first, second);
    assert_int_equal(ours->alert_count, 2);
    assert_alert(&ours->alerts[1], 1000, 1060, "temp");
    const char *paper = "{'preset': 'paper', 'depth': 1, 'epochs': 20}";
    Rig *misled = watch_for(3 * INTERVAL, paper, first, second);
    Rig *clean = watch_for(3 * INTERVAL, paper, none, second);
    int caught[2] = {0};
    for (int step = second.from; step < second.to; step++) {
        caught[0] += score_alerts(misled->scores[step]);
        caught[1] += score_alerts(clean->scores[step]);
    }
    assert_true(caught[0] < 5 && caught[1] > 15);
    rig_free(ours);
    rig_free(misled);
    rig_free(clean);
}

TEST(a_fault_in_what_it_first_learns_from_is_left_out) {
    static const Trouble past[] = {{150, 190, TEMP, 25}, {150, 151, TEMP, 65535}};
    for (int i = 0; i < COUNT_OF(past); i++) {
        Rig *rig = watch_for(3 * INTERVAL, "{}", past[i], (Trouble){900, 960, TEMP, 10});
        assert_int_equal(rig->alert_count, 1);
        assert_alert(&rig->alerts[0], 900, 960, "temp");
        rig_free(rig);
    }
}

TEST(the_papers_threshold_is_each_features_largest_error_of_the_previous_interval) {
    Rig *rig = watch_for(INTERVAL + 50, "{'preset': 'paper', 'epochs': 2}", none, none);
    Series previous = {0};
    const NodeState *watch = &rig->monitor.watches[0];
    series_append_rows(&previous, &watch->rows, 0, INTERVAL);
    Verdicts verdicts = decision_score(watch->profile, &rig->settings, &previous, 0, INTERVAL);
    for (int i = 0; i < verdicts.features; i++) {
        float largest = 0;
        for (int row = 0; row < INTERVAL; row++) {
            largest = fmaxf(largest, fabsf(verdicts.errors[row * verdicts.features + i]));
        }
        const FeatureProfile *feature = &watch->profile->features[i];
        if (watch->profile->columns[i] != VOLTS) {
            assert_close(feature->largest_error, largest, 0);
        } else {
            assert_true(feature->deviation == 0);
            assert_true(feature->largest_error >= feature->resolution / 2);
        }
    }
    verdicts_free(&verdicts);
    series_free(&previous);
    rig_free(rig);
}

TEST(a_long_gap_raises_no_alert_and_has_no_scores) {
    Rig *rig =
        watch_for(3 * INTERVAL, "{}", (Trouble){500, 540, 0, NAN}, (Trouble){700, 760, FAN, NAN});
    assert_int_equal(rig->alert_count, 0);
    assert_true(rig->scores[499] > 0 && rig->scores[500] == 0 && rig->scores[540] > 0);
    assert_true(rig->scores[699] > 0 && isnan(rig->scores[700]) && rig->scores[760] > 0);
    rig_free(rig);
}

TEST(a_dead_sensor_is_left_out_of_the_next_profile) {
    Rig *rig = watch_for(3 * INTERVAL, "{}", (Trouble){500, MAX_ROWS, FAN, NAN},
                         (Trouble){1000, 1060, TEMP, 25});
    assert_int_equal(rig->monitor.watches[0].profile->shape.features, 3);
    assert_int_equal(rig->alert_count, 1);
    assert_close(rig->alerts[0].start, 1000, 10);
    rig_free(rig);
}

TEST(a_lasting_change_becomes_normal_and_memory_stays_flat) {
    Rig *rig = watch_for(8 * INTERVAL, "{'memory': 3, 'epochs': 10}",
                         (Trouble){700, MAX_ROWS, TEMP, 20}, none);
    assert_close(rig->alerts[0].start, 700, 10);
    assert_true(rig->alerts[0].end > 700 + 1.5 * INTERVAL);
    assert_true(rig->alerts[rig->alert_count - 1].end < 5 * INTERVAL);
    assert_true(rig->monitor.watches[0].rows.count <= 4 * INTERVAL);
    rig_free(rig);
}

static void restart(Rig *rig, int threads) {
    Error error;
    monitor_pause(&rig->monitor);
    assert_ok(state_save(&rig->monitor, "state", &error), &error);
    stop_monitor(rig);
    start_monitor(rig, threads);
    rig->settings = (TelemetrySettings){0};
    assert_ok(state_load(&rig->monitor, &rig->settings, NULL, "state", &error), &error);
}

TEST(restarts_threads_and_batches_change_no_result) {
    static const int stops[] = {1, 200, 402, 410, 411, 650, 703, 812, 930, 3 * INTERVAL};
    Trouble fault = {900, 960, TEMP, 15};
    Trouble gap = {700, 706, FAN, NAN};
    Rig *whole = watch_for(3 * INTERVAL, "{'epochs': 8}", fault, gap);
    Rig *parts = rig_create("{'epochs': 8}");
    memcpy(parts->troubles, whole->troubles, sizeof parts->troubles);
    for (int i = 0; i < COUNT_OF(stops); i++) {
        feed(parts, i > 0 ? stops[i - 1] : 0, stops[i]);
        restart(parts, i % 3);
    }
    monitor_finish(&parts->monitor);
    assert_memory_equal(parts->scores, whole->scores, sizeof parts->scores);
    assert_true(whole->alert_count > 0);
    assert_memory_equal(parts->alerts, whole->alerts, sizeof parts->alerts);
    rig_free(whole);
    rig_free(parts);
}

TEST(saved_state_refuses_another_network_and_takes_another_margin) {
    Rig *rig = watch_for(20, "{}", none, none);
    restart(rig, 0);
    static const char *const changes[] = {"{'window': 5}", "{'margin': 2, 'window': 4}"};
    for (int i = 0; i < COUNT_OF(changes); i++) {
        stop_monitor(rig);
        start_monitor(rig, 0);
        Error error;
        cJSON *model = test_json(changes[i]);
        bool loaded = state_load(&rig->monitor, &rig->settings, model, "state", &error);
        cJSON_Delete(model);
        assert_int_equal(loaded, i);
        if (!loaded) {
            assert_contains(error.message, "state: it was trained with another model.window");
        }
    }
    assert_close(rig->settings.margin, 2, 0);
    rig_free(rig);
}

TEST(a_live_monitor_scores_and_announces_while_it_retrains) {
    Rig *rig = rig_create("{}");
    rig->troubles[0] = (Trouble){1300, MAX_ROWS, TEMP, 20};
    feed(rig, 0, INTERVAL + 50);
    restart(rig, 1);
    rig->monitor.retraining = RETRAIN_BACKGROUND;
    rig->settings.epochs = 1000000;
    feed(rig, INTERVAL + 50, 1350);
    monitor_catch_up(&rig->monitor);
    monitor_announce(&rig->monitor);
    monitor_announce(&rig->monitor);
    assert_non_null(rig->monitor.watches[0].training_job);
    assert_int_equal(rig->alert_count, 1);
    assert_close(rig->alerts[0].start, 1300, 10);
    assert_int_equal(rig->alerts[0].end, -1);
    rig_free(rig);
}

TEST(a_node_that_dies_of_its_fault_still_alerts) {
    Rig *rig = rig_create("{}");
    rig->troubles[0] = (Trouble){597, 600, TEMP, 40};
    feed(rig, 0, 600);
    int other = 0;
    Error error;
    assert_ok(catalog_node(&rig->catalog, "n2", &other, &error), &error);
    for (int step = 600; step < 650; step++) {
        monitor_add_sample(&rig->monitor, &(Sample){10.0 * step, 1, other, .column = POWER});
    }
    monitor_catch_up(&rig->monitor);
    monitor_close_silent(&rig->monitor, 1000);
    monitor_close_silent(&rig->monitor, 1100);
    assert_int_equal(rig->alert_count, 0);
    monitor_close_silent(&rig->monitor, 1200);
    assert_int_equal(rig->alert_count, 1);
    assert_int_equal(rig->alerts[0].end, 599);
    rig_free(rig);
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
