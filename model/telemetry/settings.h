// The "model" and "data" of an lstm_autoencoder experiment. The tables say what each key means.
#pragma once

#include "common/experiment/setting.h"
#include "model/lstm/autoencoder.h"

// Revision 1 is version 0.1's way to read and judge telemetry, which its states and stores keep.
enum { TELEMETRY_REVISION = 2 };

typedef enum {
    TELEMETRY_PRESET_DEFAULT,
    TELEMETRY_PRESET_PAPER,
    TELEMETRY_PRESET_V1
} TelemetryPreset;
typedef enum { SCALER_STANDARD, SCALER_MINMAX } ScalerKind;
typedef enum { DECISION_JOINT, DECISION_PER_FEATURE, DECISION_COMBINED } DecisionKind;

typedef struct {
    TelemetryPreset preset;
    int revision;
    double bucket, interval; // 0 to follow the samples
    int hold, lateness, memory;
    ScalerKind scaler;
    int window, hidden_size, depth, latent_size;
    int epochs, batch_size;
    double learning_rate, noise;
    bool anneal, robust;
    DecisionKind decision;
    int smoothing, quiet;
    double false_alerts;
    double margin;          // 0 to follow false_alerts
    double settle, silence; // 0 for the default
} TelemetrySettings;

typedef struct {
    const cJSON *files, *train, *features, *metric, *simulate;
    const cJSON *columns, *counters, *gauges;
    const char *time, *time_format, *node, *node_pattern, *label;
    double validation;
} TelemetryData;

typedef struct {
    int nodes, faults;
    double history, duration;
} TelemetrySimulation;

extern const Setting telemetry_settings[];
extern const Setting telemetry_data_settings[];

// Each starts from the defaults, and borrows from `json`, which may be NULL.
bool telemetry_settings_read(TelemetrySettings *settings, const cJSON *json, Error *error);
// Changes only the settings that `json` has.
bool telemetry_settings_overlay(TelemetrySettings *settings, const cJSON *json, Error *error);
bool telemetry_data_read(TelemetryData *data, const cJSON *json, Error *error);
bool telemetry_simulation_read(TelemetrySimulation *simulation, const cJSON *json, Error *error);

AutoencoderShape telemetry_shape(const TelemetrySettings *settings, int features);
// How many rows on either side of a row its score depends on.
int telemetry_context(const TelemetrySettings *settings);
// Without a time column, these durations already count rows.
int telemetry_interval_rows(const TelemetrySettings *settings, bool timed);
int telemetry_settling_rows(const TelemetrySettings *settings, bool timed);
int telemetry_silence_rows(const TelemetrySettings *settings, bool timed);
bool telemetry_alerts_on_silence(const TelemetrySettings *settings);
bool telemetry_removes_spikes(const TelemetrySettings *settings);
// How far a threshold lies above the median of normal rows, if their 99th percentile lies 1 above.
double telemetry_margin(const TelemetrySettings *settings);
