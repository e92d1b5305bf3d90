// Follows many nodes: scores their rows, gathers alerts, and retrains each at every interval.
#pragma once

#include "model/telemetry/alerts/episode.h"
#include "model/telemetry/alerts/silence.h"
#include "model/telemetry/input/buckets.h"
#include "model/telemetry/learning/training_queue.h"

typedef struct Monitor Monitor;

// Everything is borrowed for the call.
typedef struct {
    int node;
    const Series *series;
    const Profile *profile; // NULL while the node is still being learned, when no row has a score
    const RowScores *scores;
} ScoredRows;

// Either function may be NULL. An episode is reported when it ends, and by monitor_announce before.
typedef struct {
    void (*on_rows)(void *context, const Monitor *monitor, const ScoredRows *rows);
    void (*on_alert)(void *context, const Monitor *monitor, int node, const Episode *episode);
    void *context;
} MonitorSink;

typedef enum {
    RETRAIN_IN_TURN,    // scoring waits for it, so that a replay always gives the same results
    RETRAIN_BACKGROUND, // scoring goes on with the previous profile
    RETRAIN_NEVER,
} RetrainMode;

// One node.
typedef struct {
    Buckets buckets;
    Series rows;               // the remembered intervals, then the present one
    int interval_start;        // in `rows`
    int scored;                // the rows before this one are done
    Profile *profile;          // NULL until the first training is over
    int trainings;             // finished so far
    bool training_due;         // on the rows before interval_start
    TrainingJob *training_job; // under way, as `queued`
    QueuedTraining *queued;
    Baseline *baselines; // by feature of the profile
    Episode episodes[EPISODE_KINDS];
    NodeSilence silence;
    float latest_score; // NaN if the latest row has none
    int unscored_streak;
} NodeState;

// Fill in the first group of a zeroed one. The settings and the catalog are borrowed.
struct Monitor {
    const TelemetrySettings *settings;
    Catalog *catalog;
    uint64_t seed;
    RetrainMode retraining;
    int threads; // for retraining; with none, it runs on the caller's
    MonitorSink sink;
    bool silent; // logs nothing

    NodeState *nodes; // by node
    int node_count;
    size_t node_capacity;
    bool shares_profile; // a new node starts from the profile of node 0 instead of learning its own
    Threads *pool;       // NULL until the first retraining
    FeedClock clock;
    bool has_samples; // in this run
    long rows_scored, rows_unscored, late_samples, clashing_samples, alerts;
};

// Abandons any retraining.
void monitor_free(Monitor *monitor);

// Finds or starts the node's state, which is valid until another node is added.
NodeState *monitor_node(Monitor *monitor, int node);

// Gives a node a profile, which the monitor then owns, and a copy of the rows that it came from.
void monitor_set_profile(Monitor *monitor, int node, Profile *profile, const Series *history);

// Rows are scored in batches, so some are left waiting after either.
void monitor_add_sample(Monitor *monitor, const SensorSample *sample);
void monitor_add_rows(Monitor *monitor, int node, const Series *rows, int from, int to);

// Scores every row that has its context.
void monitor_catch_up(Monitor *monitor);
// For a live stream, which has been listened to for `seconds` since the last call. Finds the nodes
// that have fallen silent, and scores their last rows, which may be the reason.
void monitor_find_silent(Monitor *monitor, double seconds);
// Reports the episodes that are open and unreported, or that a feature has joined since.
void monitor_announce(Monitor *monitor);
// Catches up, even where that means waiting for a node's first profile. More may follow.
void monitor_pause(Monitor *monitor);
// Scores what is left and ends every episode. No more may follow.
void monitor_finish(Monitor *monitor);

// In seconds since the epoch, or without a time column the row's number.
double monitor_time(const Monitor *monitor, int64_t step);
const char *monitor_node_name(const Monitor *monitor, const NodeState *state);
// The settings memory, settle and silence, in rows.
int monitor_memory_rows(const Monitor *monitor);
int monitor_settling_rows(const Monitor *monitor);
int monitor_silence_rows(const Monitor *monitor);
