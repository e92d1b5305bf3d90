// Simulated runs of a Pegasus-like workflow on a pool of four-core workers, with and without
// faults.
#pragma once

#include "common/experiment/setting.h"
#include "model/workflow/runs/dag.h"
#include "model/workflow/simulation/fault.h"

typedef struct {
    int jobs, runs, seed;
    FaultPlan plan;
} SimulationSettings;

// The keys of "data.simulate".
extern const Setting simulation_settings[];

// `json` may be NULL. Messages start with "WHERE.KEY".
bool simulation_parse(SimulationSettings *simulation, const cJSON *json, const char *where,
                      Error *error);

typedef struct Simulator Simulator;

ALLOCATES Simulator *simulator_new(const SimulationSettings *simulation);
void simulator_free(Simulator *simulator);

const Dag *simulator_dag(const Simulator *simulator);
// Depends only on the simulation and the number, from 0. Valid until the next call.
const SimulatedRun *simulator_run(Simulator *simulator, int number);
