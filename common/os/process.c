#include "common/os/process.h"

#include "common/base/clock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILD_DESCRIPTORS = 4 };

static void reset_signals(void) {
    for (int number = 1; number < NSIG; number++) {
        // A batch system sends the request to drain to every process of the job.
        signal(number, number == SIGUSR1 ? SIG_IGN : SIG_DFL);
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

// In two passes, since a source may itself be one of the targets.
static bool place_descriptors(const int *sources) {
    int copies[CHILD_DESCRIPTORS];
    for (int i = 0; i < CHILD_DESCRIPTORS; i++) {
        int source = sources[i] >= 0 ? sources[i] : open("/dev/null", O_RDWR | O_CLOEXEC);
        copies[i] = source >= 0 ? fcntl(source, F_DUPFD_CLOEXEC, CHILD_DESCRIPTORS) : -1;
        if (copies[i] < 0) {
            return false;
        }
    }
    for (int i = 0; i < CHILD_DESCRIPTORS; i++) {
        dup2(copies[i], i);
    }
    return true;
}

// Runs between fork and exec, so it allocates nothing. On failure it writes errno to `report`.
static _Noreturn void become_child(const ProcessPlan *plan, int report) {
    if (report < CHILD_DESCRIPTORS) {
        report = fcntl(report, F_DUPFD_CLOEXEC, CHILD_DESCRIPTORS);
    }
    setsid();
    if (plan->dies_with_parent) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    }
    reset_signals();
    if (place_descriptors(plan->descriptors) &&
        (plan->folder == NULL || chdir(plan->folder) == 0)) {
        // exec changes none of the strings, whatever its prototype says.
        union {
            const char *const *given;
            char *const *passed;
        } arguments = {plan->arguments}, environment = {plan->environment};
        execvpe(plan->program, arguments.passed, plan->environment ? environment.passed : environ);
    }
    int cause = errno;
    _exit(write(report, &cause, sizeof cause) > 0 ? 127 : 126);
}

pid_t process_start(const ProcessPlan *plan, Error *error) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int report[2];
    pid_t child = -1;
    int cause = 0;
    if (pipe2(report, O_CLOEXEC) != 0) {
        cause = errno;
    } else {
        child = fork();
        if (child == 0) {
            become_child(plan, report[1]);
        }
        cause = child < 0 ? errno : 0;
        close(report[1]);
        if (read(report[0], &cause, sizeof cause) > 0) {
            waitpid(child, NULL, 0);
        }
        close(report[0]);
    }
    if (cause != 0) {
        error_set(error, ERROR_FAILURE, "cannot start %s: %s", plan->arguments[0], strerror(cause));
        errno = cause;
        return -1;
    }
    return child;
}

bool process_await(pid_t child, double seconds) {
    double deadline = clock_monotonic() + seconds;
    while (true) {
        siginfo_t ended = {0};
        if (waitid(P_PID, child, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid != 0) {
            return true;
        }
        if (clock_monotonic() >= deadline) {
            return false;
        }
        clock_sleep(0.002);
    }
}

pid_t process_parent(pid_t process) {
    char text[512];
    snprintf(text, sizeof text, "/proc/%d/stat", process);
    FILE *stat = fopen(text, "re");
    if (stat == NULL) {
        return 0;
    }
    text[fread(text, 1, sizeof text - 1, stat)] = '\0';
    fclose(stat);
    // The line is "PID (NAME) STATE PARENT ...", and NAME may hold anything.
    const char *name_end = strrchr(text, ')');
    return name_end ? (pid_t)strtol(name_end + strlen(") S"), NULL, 10) : 0;
}

static bool is_among(pid_t process, const pid_t *processes, int count) {
    for (int i = 0; i < count; i++) {
        if (processes[i] == process) {
            return true;
        }
    }
    return false;
}

// False if there were none.
static bool kill_children(const pid_t *spared, int spared_count) {
    DIR *processes = opendir("/proc");
    if (processes == NULL) {
        return false;
    }
    bool found = false;
    for (const struct dirent *entry; (entry = readdir(processes)) != NULL;) {
        pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
        if (process > 0 && process_parent(process) == getpid() && getsid(process) != getsid(0) &&
            !is_among(process, spared, spared_count) && kill(process, SIGKILL) == 0) {
            waitpid(process, NULL, 0);
            found = true;
        }
    }
    closedir(processes);
    return found;
}

static bool has_children(void) {
    siginfo_t ignored;
    return waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT) == 0;
}

void process_kill_descendants(const pid_t *spared, int spared_count) {
    // The children of each generation that dies become ours.
    while (has_children() && kill_children(spared, spared_count)) {
    }
}

void process_poll(struct pollfd *polled, int count, double seconds) {
    seconds = fmin(fmax(seconds, 0), 3600);
    struct timespec timeout = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
    if (ppoll(polled, count, &timeout, NULL) < 0) {
        for (int i = 0; i < count; i++) {
            polled[i].revents = 0;
        }
    }
}
