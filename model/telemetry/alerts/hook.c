#include "model/telemetry/alerts/hook.h"

#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/os/process.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

enum { MAX_WAITING = 10000 };

// For one call while the monitor runs, for one after its input has ended, and for all in haste.
static const double CALL_SECONDS = 30, LAST_CALL_SECONDS = 10, HASTE_SECONDS = 5;

struct AlertHook {
    StringList arguments;
    pthread_t thread;
    long failures; // the thread's own

    pthread_mutex_t lock; // of the rest
    pthread_cond_t changed;
    char *waiting[MAX_WAITING]; // a ring
    int first, count;
    long dropped;
    bool closing;
    double deadline; // of all calls
};

static bool is_program(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static bool is_on_path(const char *name) {
    const char *path = getenv("PATH");
    char *folders = text_copy(path ? path : "/bin:/usr/bin");
    bool found = false;
    for (char *rest = folders, *folder; !found && (folder = strsep(&rest, ":"));) {
        char *candidate = text_format("%s/%s", *folder ? folder : ".", name);
        found = is_program(candidate);
        free(candidate);
    }
    free(folders);
    return found;
}

static bool split_command(const char *command, StringList *arguments, Error *error) {
    wordexp_t words;
    if (strchr(command, '/') && is_program(command)) {
        string_list_add(arguments, text_copy(command));
    } else if (wordexp(command, &words, WRDE_NOCMD) == 0) {
        for (size_t i = 0; i < words.we_wordc; i++) {
            string_list_add(arguments, text_copy(words.we_wordv[i]));
        }
        wordfree(&words);
    }
    if (arguments->count == 0) {
        return error_usage(error, "expected a program and any arguments; for pipes or "
                                  "redirections, use a script or sh -c '...'");
    }
    const char *program = arguments->items[0];
    return (strchr(program, '/') ? is_program(program) : is_on_path(program)) ||
           error_usage(error, "%s is not a program that can be run%s", program,
                       strchr(program, '/') ? "" : "; give its path, or put it on the PATH");
}

// The input is a file in memory, which unlike a pipe need not be read.
static pid_t start_call(const AlertHook *hook, const char *line, Error *error) {
    int input = memfd_create("alert", MFD_CLOEXEC);
    pid_t child = -1;
    if (input < 0 || dprintf(input, "%s\n", line) < 0 || lseek(input, 0, SEEK_SET) != 0) {
        error_set(error, ERROR_FAILURE, "cannot pass the alert: %s", strerror(errno));
    } else {
        ProcessPlan plan = {.program = hook->arguments.items[0],
                            .arguments = (const char *const *)hook->arguments.items,
                            .descriptors = {input, STDERR_FILENO, STDERR_FILENO, -1}};
        child = process_start(&plan, error);
    }
    if (input >= 0) {
        close(input);
    }
    return child;
}

// A call that is too slow at the end is also the last.
static bool is_overdue(AlertHook *hook, double started) {
    double now = clock_monotonic();
    pthread_mutex_lock(&hook->lock);
    if (hook->closing && now > started + LAST_CALL_SECONDS) {
        hook->deadline = now;
    }
    bool overdue = now >= fmin(hook->deadline, started + CALL_SECONDS);
    pthread_mutex_unlock(&hook->lock);
    return overdue;
}

static bool call(AlertHook *hook, const char *line, Error *error) {
    double started = clock_monotonic();
    pid_t child = start_call(hook, line, error);
    if (child < 0) {
        return false;
    }
    bool ended = false;
    while (!ended && !is_overdue(hook, started)) {
        ended = process_await(child, 0.1);
    }
    if (!ended) {
        kill(-child, SIGKILL);
    }
    int status = 0;
    waitpid(child, &status, 0);
    // We adopt whatever earlier calls left running.
    while (waitpid(-1, NULL, WNOHANG) > 0) {
    }
    const char *program = hook->arguments.items[0];
    if (!ended) {
        return error_fail(error, "%s was killed after %.0fs", program, clock_monotonic() - started);
    }
    return status == 0 || error_fail(error, "%s ended with %s %d", program,
                                     WIFEXITED(status) ? "status" : "signal",
                                     WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
}

// With the lock held.
static char *take_first(AlertHook *hook) {
    char *line = hook->waiting[hook->first];
    hook->first = (hook->first + 1) % MAX_WAITING;
    hook->count--;
    return line;
}

// NULL once there is no more to do.
static char *await_alert(AlertHook *hook) {
    pthread_mutex_lock(&hook->lock);
    while (hook->count == 0 && !hook->closing) {
        pthread_cond_wait(&hook->changed, &hook->lock);
    }
    char *line = hook->count > 0 && clock_monotonic() < hook->deadline ? take_first(hook) : NULL;
    pthread_mutex_unlock(&hook->lock);
    return line;
}

// So that what keeps going wrong does not fill the log.
static bool is_power_of_two(long count) {
    return (count & (count - 1)) == 0;
}

static void *deliver(void *context) {
    AlertHook *hook = context;
    for (char *line; (line = await_alert(hook)); free(line)) {
        Error error;
        if (!call(hook, line, &error) && is_power_of_two(++hook->failures)) {
            log_warning("--on-alert: %s (failed calls so far: %ld)", error.message, hook->failures);
        }
    }
    return NULL;
}

static void hook_free(AlertHook *hook) {
    while (hook->count > 0) {
        free(take_first(hook));
    }
    pthread_mutex_destroy(&hook->lock);
    pthread_cond_destroy(&hook->changed);
    string_list_free(&hook->arguments);
    free(hook);
}

AlertHook *hook_open(const char *command, Error *error) {
    AlertHook *hook = memory_new(1, sizeof *hook);
    hook->deadline = INFINITY;
    pthread_mutex_init(&hook->lock, NULL);
    pthread_cond_init(&hook->changed, NULL);
    if (split_command(command, &hook->arguments, error) &&
        (pthread_create(&hook->thread, NULL, deliver, hook) == 0 ||
         error_fail(error, "cannot start a thread"))) {
        return hook;
    }
    error_prepend(error, "--on-alert");
    hook_free(hook);
    return NULL;
}

void hook_send(AlertHook *hook, const cJSON *alert) {
    char *line = json_print(alert);
    pthread_mutex_lock(&hook->lock);
    if (hook->count == MAX_WAITING) {
        free(take_first(hook));
        if (is_power_of_two(++hook->dropped)) {
            log_warning("--on-alert: the program cannot keep up (alerts dropped so far: %ld)",
                        hook->dropped);
        }
    }
    hook->waiting[(hook->first + hook->count++) % MAX_WAITING] = line;
    pthread_cond_signal(&hook->changed);
    pthread_mutex_unlock(&hook->lock);
}

void hook_close(AlertHook *hook, bool in_haste) {
    pthread_mutex_lock(&hook->lock);
    hook->closing = true;
    hook->deadline = in_haste ? clock_monotonic() + HASTE_SECONDS : INFINITY;
    pthread_cond_signal(&hook->changed);
    pthread_mutex_unlock(&hook->lock);
    pthread_join(hook->thread, NULL);
    if (hook->count + hook->dropped > 0) {
        log_warning(
            "--on-alert: the program was too slow for %ld of the alerts, and never got them",
            hook->count + hook->dropped);
    }
    hook_free(hook);
}
