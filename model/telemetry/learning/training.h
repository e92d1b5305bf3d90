// Trains the autoencoder with Adam over the windows of a series, an epoch at a time.
#pragma once

#include "model/checkpoint.h"
#include "model/telemetry/learning/profile.h"

typedef struct Training Training;

// Trains the profile's weights, in place, on the rows that are not suspect. An epoch takes each
// window once, or `epoch_windows` of them if there are more. Borrows the profile and the settings.
ALLOCATES Training *training_create(Profile *profile, const TelemetrySettings *settings,
                                    const Series *series, int epoch_windows, int epochs,
                                    uint64_t seed);
void training_free(Training *training);

void training_run_epoch(Training *training);
// Saves or restores what the epochs so far have changed.
void training_transfer(Training *training, Checkpoint *checkpoint);
