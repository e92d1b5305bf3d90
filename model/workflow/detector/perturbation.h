// What noise and each injected fault do to one job's features. Unlike the simulator's faults, these
// need no particular columns, and cover a wide range of strengths. `spreads` are the job's, one for
// each feature.
#pragma once

#include "common/base/rng.h"
#include "model/workflow/detector/scaler.h"

// Positions among the features, each -1 if it is absent.
typedef struct {
    const Columns *columns;
    int computes, runtime, cpu_time, staging[2];
    int amounts[COLUMNS_MAX]; // the durations, sizes and counts
    int amount_count;
    bool has_times;
} FeatureRoles;

FeatureRoles perturbation_roles(const Columns *columns);

// Whether it runs on a worker.
bool perturbation_computes(const FeatureRoles *roles, const float *features);
// Whether it took so much longer than usual that it is no example of a normal job.
bool perturbation_is_suspect(const FeatureRoles *roles, const Spread *spreads,
                             const float *features);

// What the jobs of one copy share.
typedef struct {
    double scale;        // of each job's own noise, in its deviations
    double drift;        // of all jobs' run and CPU times, likewise
    double late_polling; // the chance that a job's end is noticed late
} RunNoise;

typedef struct {
    double stretch;              // of the time spent computing, less 1
    double cpu_change, cpu_step; // of the CPU time: its logarithm, and in seconds
    double slowdown;             // of the time spent waiting, less 1
    double staging_share;        // of that slowdown
    double spillover;            // the most of that slowdown that reaches other workers, as a share
} Severity;

RunNoise perturbation_draw_noise(Rng *rng);
Severity perturbation_draw_severity(Rng *rng);

void perturbation_jitter(const FeatureRoles *roles, const Spread *spreads, const RunNoise *noise,
                         float *features, Rng *rng);
void perturbation_starve_cpu(const FeatureRoles *roles, const Severity *severity, float *features,
                             Rng *rng);
void perturbation_slow_io(const FeatureRoles *roles, const Severity *severity, float *features,
                          Rng *rng);
// What slow transfers do to the jobs of other workers, which share the storage and the network.
void perturbation_spill_io(const FeatureRoles *roles, const Severity *severity, float *features,
                           Rng *rng);
// Makes all its work, or any one amount, several times as large or small.
void perturbation_distort(const FeatureRoles *roles, const Spread *spreads, float *features,
                          Rng *rng);
