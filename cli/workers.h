// The workers of a command that runs trials: the launcher's ranks, or else local processes.
#pragma once

#include "cli/command.h"
#include "transport/transport.h"

extern int workers_option;

#define WORKERS_OPTION                                                                             \
    {                                                                                              \
        "workers", '\0', POPT_ARG_INT, &workers_option, 0,                                         \
            "how many local workers to run without mpirun (default: one a core, or as "            \
            "search.gpus allows)",                                                                 \
            "N"                                                                                    \
    }

Transport *workers_open(const Experiment *experiment, Error *error);
// For a failure before workers_open, since the other ranks are waiting whatever was wrong.
void workers_release(void);
