// Trains the first profile of every node in a history, epoch by epoch and on several threads.
#pragma once

#include "model/checkpoint.h"
#include "model/telemetry/alerts/monitor.h"

typedef struct InitialFit InitialFit;

// `history` has a Series for each node of the catalog. NULL if none has enough rows.
InitialFit *initial_fit_create(const Series *history, const TelemetrySettings *settings,
                               const Catalog *catalog, uint64_t seed, int threads, Error *error);
void initial_fit_free(InitialFit *initial_fit);

void initial_fit_advance(InitialFit *initial_fit, int epochs);
// Saves or restores the training. After restoring, advance it before installing it.
void initial_fit_transfer(InitialFit *initial_fit, Checkpoint *checkpoint);

// Gives a new monitor the profiles as trained so far. Fails if training has diverged.
bool initial_fit_install(InitialFit *initial_fit, Monitor *monitor, Error *error);
