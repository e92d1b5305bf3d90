#include "transport/mpi/watchdog.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "transport/launcher.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define DEFAULT_SECONDS 90.0
#define TICK_SECONDS 0.1
// The other ranks wait this much longer, so that the launcher does not end rank 0 before it speaks.
#define LATER_SECONDS 2.0

static atomic_bool has_started_up;
static double limit;
static int rank;

static void *wait_for_startup(void *unused) {
    (void)unused;
    // Counting ticks leaves out the time that the job spends suspended.
    long ticks = (long)((limit + (rank > 0 ? LATER_SECONDS : 0)) / TICK_SECONDS);
    for (; ticks > 0 && !has_started_up; ticks--) {
        clock_sleep(TICK_SECONDS);
    }
    if (has_started_up) {
        return NULL;
    }
    Error error;
    error_set(&error, ERROR_FAILURE,
              "MPI did not start within %s, so rank %d gives up. A rank has probably died, runs "
              "another program, or cannot reach the others. If this job needs longer, set "
              "WFHPS_STARTUP_TIME",
              clock_format_duration(limit).text, rank);
    // Rank 1 speaks too, in case rank 0 is the one that died.
    if (rank <= 1) {
        log_error(&error);
    }
    _exit(ERROR_FAILURE);
}

void startup_watchdog_start(void) {
    const char *setting = getenv("WFHPS_STARTUP_TIME");
    rank = launcher_rank();
    limit = DEFAULT_SECONDS;
    if (setting != NULL && !(clock_parse_duration(setting, &limit) && limit > 0)) {
        limit = DEFAULT_SECONDS;
        if (rank == 0) {
            log_warning("WFHPS_STARTUP_TIME is ignored: expected a duration such as 5m");
        }
    }
    pthread_t thread;
    if (pthread_create(&thread, NULL, wait_for_startup, NULL) == 0) {
        pthread_detach(thread);
    }
}

void startup_watchdog_stop(void) {
    has_started_up = true;
}
