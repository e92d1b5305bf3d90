// Where workers run, and how those of one host share its cores.
#pragma once

#include "transport/message.h"

#include <sched.h>

typedef struct {
    char host[72];
    cpu_set_t cores; // those that it may use
} Place;

// Of this process.
Place place_here(void);

// Workers that may use the same cores divide them, and each gets at least one thread.
CpuShare place_cpu_share(const Place *places, int count, int worker);
