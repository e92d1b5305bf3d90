// Where workers run, and how those of one host share its cores.
#pragma once

#include "transport/message.h"

#include <sched.h>

typedef struct {
    char host[72];
    cpu_set_t cores; // those that it may use
} Placement;

// Of this process.
Placement placement_here(void);

// Workers that may use the same cores divide them, and each gets at least one thread.
CpuShare placement_cpu_share(const Placement *places, int count, int worker);
