// What mpirun or srun has told this process, known without starting MPI.
#pragma once

#include "common/base/memory.h"

#include <stdbool.h>

// -1 without a launcher, and for the only rank of its job.
int launcher_rank(void);

// Whether mpirun, or one of its daemons, started this process.
bool launcher_is_parent(void);

// The seconds from mpirun's SIGTERM to its SIGKILL.
double launcher_kill_delay(void);

// A shell command that starts this job again, given our own arguments and the number of ranks. The
// caller frees it.
ALLOCATES char *launcher_command(const char *const *arguments, int rank_count);

// Whether an environment entry, NAME=VALUE, would make a child believe that it is one of our ranks,
// or that the whole batch job is its own.
bool launcher_owns_variable(const char *entry);

// mpirun pins one or two ranks to a core each unless it is told otherwise. This undoes that, so
// that a lone worker can use the cores that mpirun itself may use.
void launcher_undo_default_pinning(void);

// If Python's wfhps.search started us, we stop when its interpreter dies. Call it before any
// thread.
void launcher_follow_python(void);
bool launcher_is_python(void);
