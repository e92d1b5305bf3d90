#include "worker/awake_clock.h"

#include "common/base/clock.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

static _Atomic double last_reading, suspended;

// Runs before anything else does after a suspension. Slurm also sends SIGCONT to running jobs.
static void note_continuation(int signal_number) {
    (void)signal_number;
    double now = clock_monotonic();
    if (now - last_reading > 2 * AWAKE_CLOCK_PERIOD) {
        suspended = suspended + (now - last_reading - AWAKE_CLOCK_PERIOD / 2);
        last_reading = now;
    }
}

void awake_clock_start(void) {
    last_reading = clock_monotonic();
    struct sigaction action = {.sa_handler = note_continuation, .sa_flags = SA_RESTART};
    sigaction(SIGCONT, &action, NULL);
}

double awake_clock_now(void) {
    double before, now;
    do {
        before = suspended;
        now = clock_monotonic();
        last_reading = now;
    } while (before != suspended);
    return now - before;
}
