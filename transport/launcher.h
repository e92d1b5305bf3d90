// What mpirun or srun has told this process, known without starting MPI.
#pragma once

#include <stdbool.h>

// -1 without a launcher, and for the only rank of its job.
int launcher_rank(void);

// Whether mpirun, or one of its daemons, started this process.
bool launcher_is_parent(void);

// Whether an environment entry, NAME=VALUE, would make a child believe that it is one of our ranks.
bool launcher_owns_variable(const char *entry);

// mpirun pins one or two ranks to a core each unless it is told otherwise. This undoes that, so
// that a lone worker can use the cores that mpirun itself may use.
void launcher_undo_default_pinning(void);
