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
typedef enum { DECISION_JOINT, DECISION_PER_FEATURE } DecisionKind;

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
    double margin;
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
bool telemetry_data_read(TelemetryData *data, const cJSON *json, Error *error);
bool telemetry_simulation_read(TelemetrySimulation *simulation, const cJSON *json, Error *error);

AutoencoderShape telemetry_shape(const TelemetrySettings *settings, int features);
// How many rows on either side of a row its score depends on.
int telemetry_context(const TelemetrySettings *settings);
// Without a time column, `interval` already counts rows.
int telemetry_interval_rows(const TelemetrySettings *settings, bool timed);
