#include "master/job/slurm.h"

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

#define FIRST_SQUEUE_SECONDS 10.0
// The master waits for the answer.
#define LATER_SQUEUE_SECONDS 3.0
#define LONGEST_MARGIN 30.0

static double margin;

static bool read_squeue(const char *job, double timeout, char *answer, size_t size) {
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
        process_await(squeue, timeout);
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

// NaN if it is not known.
static double ask_seconds_left(double timeout) {
    const char *id = getenv("SLURM_JOB_ID");
    const char *array = getenv("SLURM_ARRAY_JOB_ID");
    const char *task = getenv("SLURM_ARRAY_TASK_ID");
    if (id == NULL) {
        return NAN;
    }
    // The last task of an array has the array's own id, for which squeue lists every task.
    char *job = array && task ? text_format("%s_%s", array, task) : text_copy(id);
    char answer[64] = "";
    double seconds;
    if (!read_squeue(job, timeout, answer, sizeof answer) ||
        !clock_parse_duration(answer, &seconds)) {
        seconds = text_equal(answer, "UNLIMITED") ? INFINITY : NAN;
    }
    free(job);
    return seconds;
}

// The margin is that of the longest that the job has had left.
static double usable_end(double now, double left) {
    margin = isnan(left) ? margin : fmax(margin, fmin(fmax(left / 10, 1), LONGEST_MARGIN));
    return now + left - margin;
}

double slurm_usable_end(void) {
    // Since Slurm 23.02.
    const char *end_time = getenv("SLURM_JOB_END_TIME");
    double left = end_time != NULL && strtod(end_time, NULL) > 0
                      ? strtod(end_time, NULL) - clock_wall()
                      : ask_seconds_left(FIRST_SQUEUE_SECONDS);
    const char *job = getenv("SLURM_JOB_ID");
    if (isnan(left) && job != NULL) {
        log_warning("squeue did not say when Slurm job %s ends, so set search.time", job);
    }
    return usable_end(clock_monotonic(), isnan(left) ? INFINITY : left);
}

double slurm_ask_usable_end(void) {
    double asked = clock_monotonic();
    return usable_end(asked, ask_seconds_left(LATER_SQUEUE_SECONDS));
}
