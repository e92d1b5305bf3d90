// The batch job that this process may be part of.
#pragma once

// Seconds until a search should have stored everything, a little before the job's time limit.
// Infinite outside Slurm, and if the job has no limit.
double slurm_usable_seconds(void);
