// Recognises cumulative counters, and turns them into rates: by the second, or without times by the
// row.
#pragma once

#include "model/telemetry/input/buckets.h"
#include "model/telemetry/input/catalog.h"

// Decides the Reading of each feature that has none yet. A counter rises many times, and falls only
// by a rare reset or by a wrap. The samples are in the order of time.
void counters_recognise(const SensorSample *samples, size_t count, Catalog *catalog);

// Gives a counter's sample its rate, and rounds any value to a float. False if there is no rate: at
// the first sample, and at a reset.
bool counters_convert(Catalog *catalog, SensorSample *sample);
