// A monotonic clock that stands still while this process is suspended, as a whole job is by
// `scontrol suspend` or gang scheduling.
#pragma once

// A suspension counts from about the last reading, so read the clock at least this often.
#define AWAKE_CLOCK_PERIOD 0.25

// Catches SIGCONT from now on.
void awake_clock_start(void);
double awake_clock_now(void);
