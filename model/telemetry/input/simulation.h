// Simulated compute nodes with the paper's five sensors: the power and temperature of two
// processors, and the node's power. Jobs come and go, and temperature follows power with a delay.
#pragma once

#include "model/telemetry/input/recording.h"

// The history is healthy. What follows has labelled faults: a failing fan, a throttled processor,
// a wasteful power supply, or a sensor that sticks.
bool simulate_nodes(const TelemetrySimulation *simulation, uint64_t seed, Catalog *catalog,
                    Recording *history, Recording *watched, Error *error);
