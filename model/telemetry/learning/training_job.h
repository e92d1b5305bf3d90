// Trains one node's profile from its rows, from nothing or from its previous profile. A job
// owns copies of all that it needs, so it can run on any thread.
#pragma once

#include "model/checkpoint.h"
#include "model/telemetry/input/catalog.h"
#include "model/telemetry/learning/profile.h"

typedef struct TrainingJob TrainingJob;

typedef struct {
    const Series *series;
    int rows;                // the first so many are learned from,
    int recent;              // and the last so many of those choose the features and size an epoch
    const Profile *previous; // may be NULL
    uint64_t seed;
    int node, number; // with the seed, the node's name and its trainings so far fix the result
} TrainingJobPlan;

// NULL if the rows hold too few windows. Borrows the settings.
TrainingJob *training_job_create(const TrainingJobPlan *plan, const TelemetrySettings *settings,
                                 const Catalog *catalog);
void training_job_free(TrainingJob *training_job);

// Trains one more epoch. False once all are done.
bool training_job_advance(TrainingJob *training_job);
// Saves a job that has trained an epoch or more, or restores that into one that has not.
void training_job_transfer(TrainingJob *training_job, Checkpoint *checkpoint);

// The profile as trained so far, with its thresholds, after at least one epoch. NULL if training
// has diverged. The caller frees it.
Profile *training_job_profile(const TrainingJob *training_job);

// The rows that a first training learns from, with those that it found faulty marked as suspect.
const Series *training_job_rows(const TrainingJob *training_job);
