// Joins alerting rows that follow each other closely into an episode, which is one alert.
#pragma once

#include "model/telemetry/input/catalog.h"
#include "model/telemetry/learning/decision.h"

// Start from a zeroed one.
typedef struct {
    bool open;
    bool announced;     // as still open
    int64_t start, end; // the steps of its first and its latest alerting row
    float peak;
    float *evidence; // by column, summed over those rows
    int width;
} Episode;

// Leaves it zeroed.
void episode_clear(Episode *episode);

// Whether a row at `step` comes after an open episode's end.
bool episode_is_over(const Episode *episode, int64_t step, int quiet);

// Adds an alerting row, opening the episode if need be.
void episode_extend(Episode *episode, int64_t step, const Profile *profile, const RowScores *scores,
                    int row);

// "a, b": the few features that carry most of the evidence, strongest first. The caller frees it.
ALLOCATES char *episode_blame(const Episode *episode, const Catalog *catalog);
