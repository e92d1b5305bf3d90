#include "master/slurm.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/os/process.h"

#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SQUEUE_SECONDS 10.0
#define LONGEST_MARGIN 30.0

static bool read_squeue(const char *job, char *answer, size_t size) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0) {
        return false;
    }
    ProcessPlan plan = {
        .program = "squeue",
        .arguments = (const char *const[]){"squeue", "-h", "-j", job, "-o", "%L", NULL},
        .descriptors = {-1, ends[1], -1, -1},
    };
    Error ignored;
    pid_t squeue = process_start(&plan, &ignored);
    if (squeue > 0) {
        process_await(squeue, SQUEUE_SECONDS);
        kill(squeue, SIGKILL);
        waitpid(squeue, NULL, 0);
    }
    ssize_t length = read(ends[0], answer, size - 1);
    close(ends[0]);
    close(ends[1]);
    answer[length > 0 ? length : 0] = '\0';
    answer[strcspn(answer, "\n")] = '\0';
    return length > 0;
}

static double seconds_left(void) {
    // Since Slurm 23.02.
    const char *end_time = getenv("SLURM_JOB_END_TIME");
    if (end_time != NULL && strtod(end_time, NULL) > 0) {
        return strtod(end_time, NULL) - clock_wall();
    }
    const char *job = getenv("SLURM_JOB_ID");
    if (job == NULL) {
        return INFINITY;
    }
    char answer[64] = "";
    double seconds;
    if (read_squeue(job, answer, sizeof answer) && clock_parse_duration(answer, &seconds)) {
        return seconds;
    }
    if (!text_equal(answer, "UNLIMITED")) {
        log_warning("squeue did not say when Slurm job %s ends, so set search.time", job);
    }
    return INFINITY;
}

double slurm_usable_seconds(void) {
    double left = seconds_left();
    return left - fmin(fmax(left / 10, 1), LONGEST_MARGIN);
}
