// The transport over a launcher's MPI ranks: rank 0 is the master, and each other rank relays the
// messages of one worker.
#pragma once

#include "transport/transport.h"

// For rank 0 of a launcher's several ranks. The others must call relay_run.
Transport *transport_open_ranks(Error *error);

// A worker rank's whole life: returns when the search ends, and fails if the master is gone.
bool relay_run(Error *error);
