// Makes labelled runs out of a user's own normal ones, by simulating what a fault would have done.
#pragma once

#include "model/workflow/simulation/simulator.h"

typedef struct Injector Injector;

// Reads the runs, which need no labels. Those that are unusable, not whole or labelled with a fault
// are skipped with one warning. The simulation's `jobs` is ignored. The DAG and the paths must
// outlive the result.
Injector *injector_new(const SimulationSettings *simulation, const Dag *dag,
                       const char *const *paths, int path_count, Error *error);
void injector_free(Injector *injector);

// The default columns that the runs have.
FieldSet injector_fields(const Injector *injector);

// As simulator_run. Each normal run is used once before any is used again.
const SimulatedRun *injector_run(Injector *injector, int number);
