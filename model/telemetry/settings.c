#include "model/telemetry/settings.h"

#include "common/base/json.h"
#include "model/telemetry/learning/spikes.h"

#include <math.h>

enum {
    DEFAULT_INTERVAL_SECONDS = 4 * 3600,
    MIN_DEFAULT_INTERVAL_ROWS = 360,
    MAX_DEFAULT_INTERVAL_ROWS = 1440,
    DEFAULT_SETTLING_SECONDS = 30 * 60,
    MIN_DEFAULT_SETTLING_ROWS = 36,
    MAX_DEFAULT_SETTLING_ROWS = 480,
    MAX_ROWS = 1000000,
};

static TelemetrySettings preset_settings(TelemetryPreset preset, int revision) {
    TelemetrySettings settings = {.preset = preset,
                                  .revision = preset == TELEMETRY_PRESET_V1 ? 1 : revision,
                                  .bucket = 10,
                                  .hold = 12,
                                  .lateness = 2,
                                  .memory = 6,
                                  .scaler = SCALER_STANDARD,
                                  .window = 4,
                                  .hidden_size = 32,
                                  .depth = 1,
                                  .epochs = 20,
                                  .batch_size = 32,
                                  .learning_rate = 5e-3,
                                  .noise = 0.4,
                                  .anneal = true,
                                  .robust = true,
                                  .decision = DECISION_JOINT,
                                  .smoothing = 13,
                                  .quiet = 12,
                                  .margin = 1.3};
    if (preset == TELEMETRY_PRESET_PAPER) {
        settings.memory = 1;
        settings.scaler = SCALER_MINMAX;
        settings.hidden_size = 64;
        settings.depth = 3;
        settings.epochs = 50;
        // The paper gives no batch size or learning rate, so these are the defaults of its Keras.
        settings.learning_rate = 1e-3;
        settings.noise = 0;
        settings.anneal = settings.robust = false;
        settings.decision = DECISION_PER_FEATURE;
    } else if (settings.revision > 1) {
        settings.bucket = 0;
        settings.memory = 12;
        settings.decision = DECISION_COMBINED;
        settings.false_alerts = 0.005;
        settings.margin = 0;
    }
    return settings;
}

#define MODEL(field, kind) SETTING(TelemetrySettings, field, kind)

const Setting telemetry_settings[] = {
    {MODEL(preset, SETTING_CHOICE),
     .choices = (const char *const[]){"default", "paper", "v1", NULL},
     .help = "What unset settings are: default, paper for the published method, or v1 for the "
             "default of version 0.1."},
    {MODEL(revision, SETTING_INT), .low = 1, .high = TELEMETRY_REVISION,
     .flags = SETTING_FIXED | SETTING_NEUTRAL,
     .help = "1 reads and judges as version 0.1 did, under any preset. Its states and stores set "
             "this themselves (2)."},
    {MODEL(bucket, SETTING_DURATION), .low = 1e-3, .high = 1e7,
     .help = "Samples are averaged into one row for this long (their spacing)."},
    {MODEL(interval, SETTING_DURATION), .low = 0, .high = 1e9,
     .help = "How much data passes between trainings; rows without a time column (4h, but "
             "from 360 to 1440 rows)."},
    {MODEL(hold, SETTING_INT), .low = 0, .high = 10000,
     .help = "The longest gap, in rows, over which a sensor keeps its last value (12)."},
    {MODEL(lateness, SETTING_INT), .low = 0, .high = 10000, .flags = SETTING_FIXED,
     .help = "How many rows a live stream waits for samples that come out of order (2)."},
    {MODEL(memory, SETTING_INT), .low = 1, .high = 1000,
     .help = "How many of the latest intervals a retraining draws on (12)."},
    {MODEL(scaler, SETTING_CHOICE), .choices = (const char *const[]){"standard", "minmax", NULL},
     .help = "How features are scaled (standard)."},
    {MODEL(window, SETTING_INT), .low = 2, .high = 256,
     .help = "The rows that the network sees at once (4)."},
    {MODEL(hidden_size, SETTING_INT), .low = 1, .high = 1024,
     .help = "The width of the outermost layers (32)."},
    {MODEL(depth, SETTING_INT), .low = 1, .high = AUTOENCODER_MAX_DEPTH,
     .help = "The layers of the encoder, and again of the decoder (1)."},
    {MODEL(latent_size, SETTING_INT), .low = 0, .high = 1024,
     .help = "The width of the innermost of several layers (0: each is half the one before)."},
    {MODEL(epochs, SETTING_INT), .low = 1, .high = 1e6,
     .help = "Passes over the history, and later over one interval's worth of rows (20)."},
    {MODEL(batch_size, SETTING_INT), .low = 1, .high = 4096,
     .help = "Windows in each step of Adam (32)."},
    {MODEL(learning_rate, SETTING_FLOAT), .low = 1e-9, .high = 1,
     .help = "Adam's learning rate (0.005)."},
    {MODEL(noise, SETTING_FLOAT), .low = 0, .high = 10,
     .help = "Noise on training inputs, in standard deviations, against mere copying (0.4)."},
    {MODEL(anneal, SETTING_BOOL),
     .help = "Whether the learning rate falls to zero during each training (true)."},
    {MODEL(robust, SETTING_BOOL),
     .help = "Whether faults are kept out of the model and its thresholds (true)."},
    {MODEL(decision, SETTING_CHOICE),
     .choices = (const char *const[]){"joint", "per_feature", "combined", NULL},
     .help = "How errors become a score: combined with z-scores, joint across the features, or "
             "per_feature (combined)."},
    {MODEL(smoothing, SETTING_INT), .low = 1, .high = 1001,
     .help = "The rows around a row whose errors and values make up its score (13)."},
    {MODEL(quiet, SETTING_INT), .low = 1, .high = 1e6,
     .help = "The rows without an alert that end an episode (12)."},
    {MODEL(false_alerts, SETTING_FLOAT), .low = 1e-9, .high = 0.2,
     .help = "The share of normal rows that may alert (0.005)."},
    {MODEL(settle, SETTING_DURATION), .low = 0, .high = 1e9,
     .help = "How long a steady shift alerts until it is taken as normal (30m, but from 36 to 480 "
             "rows)."},
    {MODEL(silence, SETTING_DURATION), .low = 0, .high = 1e9,
     .help = "How long a node or sensor may be silent without an alert (as long as hold)."},
    {MODEL(margin, SETTING_FLOAT), .low = 0.1, .high = 1000,
     .help = "In place of false_alerts: how far the threshold lies beyond normal scores."},
    {0},
};

#define SIMULATION(field, kind) SETTING(TelemetrySimulation, field, kind)

static const Setting simulation_settings[] = {
    {SIMULATION(nodes, SETTING_INT), .low = 1, .high = 1000, .help = "How many nodes (4)."},
    {SIMULATION(history, SETTING_DURATION), .low = 600, .high = 30 * 86400,
     .help = "How long they run without faults, to learn from (8h)."},
    {SIMULATION(duration, SETTING_DURATION), .low = 600, .high = 30 * 86400,
     .help = "How long they are watched after that (8h)."},
    {SIMULATION(faults, SETTING_INT), .low = 0, .high = 1000,
     .help = "Faults on each node while it is watched (2)."},
    {0},
};

#define DATA(field, kind) SETTING(TelemetryData, field, kind)

const Setting telemetry_data_settings[] = {
    {DATA(files, SETTING_PATTERNS), .help = "The telemetry to score."},
    {DATA(train, SETTING_PATTERNS), .help = "History to learn from first."},
    {DATA(simulate, SETTING_OBJECT), .members = simulation_settings,
     .help = "Simulated nodes, in place of files."},
    {DATA(features, SETTING_TEXTS), .help = "The metrics to watch (all that are numbers)."},
    {DATA(columns, SETTING_TEXTS), .help = "The names of the columns of files without a header."},
    {DATA(counters, SETTING_TEXTS),
     .help = "Metrics to read as rates, besides those that are recognised."},
    {DATA(gauges, SETTING_TEXTS), .help = "Metrics never to read as rates."},
    {DATA(time, SETTING_TEXT), .help = "The column of times (found by name or content)."},
    {DATA(time_format, SETTING_TEXT),
     .help = "A strptime format for times that are neither ISO 8601 nor epoch numbers."},
    {DATA(node, SETTING_TEXT), .help = "The column of node names (found by name)."},
    {DATA(node_pattern, SETTING_TEXT),
     .help = "A regular expression that finds the node in a metric's name or a file's path."},
    {DATA(metric, SETTING_TEXTS),
     .help = "The columns that name the metric or its device (found by name or content)."},
    {DATA(label, SETTING_TEXT),
     .help = "The column that marks anomalies, for measuring only (anomaly or label)."},
    {DATA(validation, SETTING_FLOAT), .low = 0, .high = 1,
     .help = "The share of the scored rows that a search sees; train tests on the rest (0.5)."},
    {0},
};

bool telemetry_settings_overlay(TelemetrySettings *settings, const cJSON *json, Error *error) {
    // A state holds both, and then its margin is the one that was asked for.
    settings->margin = json_get(json, "false_alerts") ? 0 : settings->margin;
    return settings_read(telemetry_settings, json, "model", settings, error);
}

bool telemetry_settings_read(TelemetrySettings *settings, const cJSON *json, Error *error) {
    *settings = (TelemetrySettings){.revision = TELEMETRY_REVISION};
    if (!settings_read(telemetry_settings, json, "model", settings, error)) {
        return false;
    }
    *settings = preset_settings(settings->preset, settings->revision);
    return telemetry_settings_overlay(settings, json, error);
}

bool telemetry_data_read(TelemetryData *data, const cJSON *json, Error *error) {
    *data = (TelemetryData){.validation = 0.5};
    return settings_read(telemetry_data_settings, json, "data", data, error);
}

bool telemetry_simulation_read(TelemetrySimulation *simulation, const cJSON *json, Error *error) {
    *simulation =
        (TelemetrySimulation){.nodes = 4, .faults = 2, .history = 8 * 3600, .duration = 8 * 3600};
    return settings_read(simulation_settings, json, "data.simulate", simulation, error);
}

AutoencoderShape telemetry_shape(const TelemetrySettings *settings, int features) {
    AutoencoderShape shape = {
        .features = features, .window = settings->window, .depth = settings->depth};
    double ratio = 0.5;
    if (settings->latent_size > 0 && settings->depth > 1) {
        ratio =
            pow((double)settings->latent_size / settings->hidden_size, 1.0 / (settings->depth - 1));
    }
    for (int i = 0; i < settings->depth; i++) {
        shape.widths[i] = (int)fmax(1, round(settings->hidden_size * pow(ratio, i)));
    }
    return shape;
}

bool telemetry_alerts_on_silence(const TelemetrySettings *settings) {
    return settings->revision > 1 || settings->silence > 0;
}

bool telemetry_removes_spikes(const TelemetrySettings *settings) {
    return settings->robust && settings->revision > 1;
}

int telemetry_context(const TelemetrySettings *settings) {
    int smoothing = settings->decision == DECISION_PER_FEATURE ? 1 : settings->smoothing;
    return settings->window - 1 + smoothing / 2 +
           (telemetry_removes_spikes(settings) ? SPIKE_MAX_ROWS : 0);
}

// The share of rows beyond a distance is taken to fall exponentially.
double telemetry_margin(const TelemetrySettings *settings) {
    return settings->margin > 0 ? settings->margin
                                : log(0.5 / settings->false_alerts) / log(0.5 / 0.01);
}

static int rows_in(const TelemetrySettings *settings, double duration, bool timed, int least,
                   int most) {
    return (int)fmin(fmax(round(timed ? duration / settings->bucket : duration), least), most);
}

int telemetry_interval_rows(const TelemetrySettings *settings, bool timed) {
    if (settings->interval > 0) {
        return rows_in(settings, settings->interval, timed, 1, MAX_ROWS);
    }
    bool follows_clock = settings->revision > 1 && settings->preset == TELEMETRY_PRESET_DEFAULT;
    return follows_clock ? rows_in(settings, DEFAULT_INTERVAL_SECONDS, timed,
                                   MIN_DEFAULT_INTERVAL_ROWS, MAX_DEFAULT_INTERVAL_ROWS)
                         : MAX_DEFAULT_INTERVAL_ROWS;
}

int telemetry_settling_rows(const TelemetrySettings *settings, bool timed) {
    return settings->settle > 0 ? rows_in(settings, settings->settle, timed, 1, MAX_ROWS)
                                : rows_in(settings, DEFAULT_SETTLING_SECONDS, timed,
                                          MIN_DEFAULT_SETTLING_ROWS, MAX_DEFAULT_SETTLING_ROWS);
}

int telemetry_silence_rows(const TelemetrySettings *settings, bool timed) {
    return rows_in(settings, settings->silence, timed, settings->hold > 0 ? settings->hold : 1,
                   100 * MAX_ROWS);
}
