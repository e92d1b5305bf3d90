// Tells people how their telemetry was read.
#pragma once

#include "model/telemetry/input/catalog.h"

// Lines on the nodes, features, time, keys and counters, and then describe_left_out's. `bucket` is
// ignored without times. The caller frees the text.
ALLOCATES char *describe_telemetry(Catalog *catalog, double bucket);

// A line break and a line that names the columns and series that are left out, but for those that
// an earlier call named; empty if there are none. The caller frees it.
ALLOCATES char *describe_left_out(Catalog *catalog);
