// A monitor on disk: its profiles, the rows that it remembers or has yet to score, and its open
// episodes, so that a restarted one gives what an unbroken one would have.
#pragma once

#include "model/telemetry/alerts/monitor.h"

// The file appears whole or not at all.
bool state_save(const Monitor *monitor, const char *path, Error *error);

// Fills a new monitor and its new catalog, which must be freed even after a failure. `settings`
// become the saved ones overlaid with `model`, which may not change what the profiles rest on.
bool state_load(Monitor *monitor, TelemetrySettings *settings, const cJSON *model, const char *path,
                Error *error);
