// Each node's score and state, as a file for the textfile collector of Prometheus's node_exporter.
#pragma once

#include "model/telemetry/alerts/monitor.h"

// The file appears whole or not at all.
bool gauges_write(const Monitor *monitor, const char *path, Error *error);
