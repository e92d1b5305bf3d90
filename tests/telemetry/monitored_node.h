// A monitor of one simulated node, with faults to order, and what it has reported.
#pragma once

#include "model/telemetry/alerts/monitor.h"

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
    int period;  // if set, it holds only in every so many rows
    float slope; // added to the shift with each row
} SensorFault;

typedef struct {
    TelemetrySettings settings;
    Catalog catalog;
    Monitor monitor;
    SensorFault faults[3];
    float scores[MAX_ROWS];
    ReportedAlert alerts[MAX_ALERTS];
    int alert_count;
} Fixture;

extern const SensorFault none;

Fixture *fixture_create(const char *settings);
void fixture_free(Fixture *fixture);
void start_monitor(Fixture *fixture, int threads);
void stop_monitor(Fixture *fixture);
// Saves the monitor in the working folder, and loads it again.
void restart(Fixture *fixture, int threads);

void feed(Fixture *fixture, int from, int to);
// Feeds a new monitor so many rows, and finishes it.
Fixture *monitor_for(int rows, const char *settings, SensorFault first, SensorFault second);

void assert_alert(const ReportedAlert *alert, int from, int to, const char *blame);
