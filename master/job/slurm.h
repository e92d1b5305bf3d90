// The batch job that this process may be part of. Times are on the monotonic clock.
#pragma once

// When a search should have stored everything, a little before the job's time limit. Infinite
// outside Slurm, and if the job has no limit.
double slurm_usable_end(void);

// The same, asked of the controller, which alone knows of an extension or a suspension. NaN if it
// does not say. Call slurm_usable_end first.
double slurm_ask_usable_end(void);
