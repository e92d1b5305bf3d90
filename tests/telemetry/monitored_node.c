#include "tests/telemetry/monitored_node.h"

#include "model/telemetry/alerts/state.h"
#include "tests/support/testing.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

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

void start_monitor(Fixture *fixture, int threads) {
    Error error;
    assert_ok(catalog_init(&fixture->catalog, &(TelemetryData){0}, &error), &error);
    fixture->monitor = (Monitor){.settings = &fixture->settings,
                                 .catalog = &fixture->catalog,
                                 .seed = 1,
                                 .threads = threads,
                                 .sink = {on_rows, on_alert, fixture},
                                 .silent = true};
}

void stop_monitor(Fixture *fixture) {
    monitor_free(&fixture->monitor);
    catalog_free(&fixture->catalog);
}

Fixture *fixture_create(const char *settings) {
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

void fixture_free(Fixture *fixture) {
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
            (fault->sensor == sensor || fault->sensor == 0) &&
            (fault->period == 0 || step % fault->period == 0)) {
            value += fault->shift + fault->slope * (float)(step - fault->from);
        }
    }
    return (float)value;
}

void feed(Fixture *fixture, int from, int to) {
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

Fixture *monitor_for(int rows, const char *settings, SensorFault first, SensorFault second) {
    Fixture *fixture = fixture_create(settings);
    fixture->faults[0] = first;
    fixture->faults[1] = second;
    feed(fixture, 0, rows);
    monitor_finish(&fixture->monitor);
    return fixture;
}

const SensorFault none;

void assert_alert(const ReportedAlert *alert, int from, int to, const char *blame) {
    assert_close(alert->start, from, 10);
    assert_close(alert->end, to, 10);
    assert_string_equal(alert->blame, blame);
}

void restart(Fixture *fixture, int threads) {
    Error error;
    monitor_pause(&fixture->monitor);
    assert_ok(state_save(&fixture->monitor, "state", &error), &error);
    stop_monitor(fixture);
    start_monitor(fixture, threads);
    fixture->settings = (TelemetrySettings){0};
    assert_ok(state_load(&fixture->monitor, &fixture->settings, NULL, "state", &error), &error);
}
