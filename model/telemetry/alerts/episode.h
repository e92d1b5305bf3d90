// An episode is one alert: alerting rows that follow each other closely, or a silence.
#pragma once

#include "model/telemetry/input/catalog.h"
#include "model/telemetry/learning/decision.h"

// A node may have one of each open.
typedef enum {
    EPISODE_ANOMALY,
    EPISODE_SILENT_SENSORS,
    EPISODE_SILENT_NODE,
    EPISODE_KINDS
} EpisodeKind;

// Only floats, so that an array of them is saved as a matrix.
typedef struct {
    float evidence;  // summed over the alerting rows
    float streak;    // the latest rows in which it has stood out; it stays once it has joined
    float announced; // 1 once a report has named it
} EpisodeFeature;

// Start from a zeroed one.
typedef struct {
    EpisodeKind kind;
    bool open;
    bool announced;     // as still open
    bool unfinished;    // closed only because the input ended, and kept as it was
    int64_t start, end; // the steps of its first and its latest alerting row
    float peak;
    EpisodeFeature *features; // by column
    int width;
} Episode;

// Leaves it zeroed.
void episode_clear(Episode *episode);

// Whether a row at `step` comes after an open episode's end.
bool episode_is_over(const Episode *episode, int64_t step, int quiet);

// Makes it reach to `end`, opening it at `start` if need be.
void episode_extend(Episode *episode, EpisodeKind kind, int64_t start, int64_t end, float score);

// Weighs an alerting row. With `may_join`, a feature that stands out for a few rows joins the
// episode, and is named however little it weighs in the whole.
void episode_weigh(Episode *episode, const Profile *profile, const RowScores *scores, int row,
                   bool may_join);
void episode_join(Episode *episode, int column);

// Whether it is open and unreported, or a feature has joined it since it was reported.
bool episode_has_news(const Episode *episode);
void episode_mark_announced(Episode *episode);

// The columns of the few features that carry most of the evidence, strongest first, and then of
// those that joined. LABEL_COLUMN ends the list, which the caller frees.
ALLOCATES int *episode_columns(const Episode *episode);
// Those as "a, b", or for a silence "a (silent)" or "(silent)". The caller frees it.
ALLOCATES char *episode_blame(const Episode *episode, const Catalog *catalog);
