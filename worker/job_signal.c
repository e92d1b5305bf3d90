#include "worker/job_signal.h"

#include "worker/protocol.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_DELAY 0.5
#define LONGEST_USUAL_DELAY 0.1
#define SHORTEST_DELAY 0.001

// False if the process is gone.
static bool read_process_file(const char *path, char *text, size_t size) {
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        return false;
    }
    text[fread(text, 1, size - 1, file)] = '\0';
    fclose(file);
    return true;
}

bool job_signal_is_caught_by(pid_t process) {
    char path[64], status[16384];
    snprintf(path, sizeof path, "/proc/%d/status", process);
    const char *mask =
        read_process_file(path, status, sizeof status) ? strstr(status, "\nSigCgt:") : NULL;
    return mask != NULL && (strtoull(mask + strlen("\nSigCgt:"), NULL, 16) >> (SIGTERM - 1) & 1);
}

void job_signal_inspect(ProgramHabits *habits, pid_t process) {
    habits->catches_sigterm = habits->catches_sigterm || job_signal_is_caught_by(process);
    char path[64], children[512];
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", process, process);
    if (habits->catches_sigterm || !read_process_file(path, children, sizeof children)) {
        return;
    }
    char *next = children;
    for (long child; (child = strtol(next, &next, 10)) > 0 && *next == ' ';) {
        job_signal_inspect(habits, (pid_t)child);
    }
}

static bool is_usual(const ProgramHabits *habits, const ProgramEnding *ending) {
    return habits->has_completed && ending->last_step == habits->last_step &&
           (ending->last_step != NO_STEP || ending->seconds > 0.9 * habits->shortest_seconds);
}

bool job_signal_is_suspected(const ProgramHabits *habits, const ProgramEnding *ending) {
    return ending->died_of_sigterm || ending->failed ||
           (habits->catches_sigterm && !is_usual(habits, ending));
}

double job_signal_delay(const ProgramHabits *habits, const ProgramEnding *ending) {
    if (ending->died_of_sigterm) {
        return LONGEST_DELAY;
    }
    // In proportion to the trial, so that short ones are not slowed down.
    double delay = 0;
    if (job_signal_is_suspected(habits, ending)) {
        delay = fmin(LONGEST_DELAY, ending->seconds / 2);
    } else if (habits->catches_sigterm) {
        delay = fmin(LONGEST_USUAL_DELAY, ending->seconds / 50);
    }
    return delay < SHORTEST_DELAY ? 0 : delay;
}

void job_signal_learn(ProgramHabits *habits, const ProgramEnding *ending) {
    if (!ending->failed) {
        habits->shortest_seconds =
            fmin(ending->seconds, habits->has_completed ? habits->shortest_seconds : INFINITY);
        habits->last_step = ending->last_step;
        habits->has_completed = true;
    }
}
