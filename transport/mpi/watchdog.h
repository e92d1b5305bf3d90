// Ends the process if MPI's start-up hangs. It does when a rank dies before it is through, and the
// launcher outlives dead ranks; nothing can interrupt MPI_Init.
#pragma once

void startup_watchdog_start(void);
void startup_watchdog_stop(void);
