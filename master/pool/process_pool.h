// A pool of worker processes, local or behind MPI ranks, that notices when one falls silent.
#pragma once

#include "common/experiment/experiment.h"
#include "master/pool/pool.h"
#include "transport/transport.h"

// Takes over the transport, and borrows the experiment.
ALLOCATES Pool *process_pool_create(Transport *transport, const Experiment *experiment,
                                    const DataSummary *data);
