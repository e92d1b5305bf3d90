#include "worker/save_signal.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/os/process.h"
#include "worker/job_signal.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    char words[4096];
    size_t size;
} ProcessCommand;

static ProcessCommand read_command(pid_t process) {
    ProcessCommand command = {0};
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/cmdline", process);
    FILE *file = fopen(path, "re");
    if (file != NULL) {
        command.size = fread(command.words, 1, sizeof command.words - 1, file);
        fclose(file);
    }
    return command;
}

// A shell runs its trap only once its subshell has ended, so a subshell is no helper.
static bool is_shell(const ProcessCommand *command) {
    static const char *const shells[] = {"sh", "bash", "dash", "zsh", "ksh", "csh", "tcsh", NULL};
    return text_find(shells, path_name(command->words)) >= 0;
}

static bool is_helper(pid_t process, pid_t group) {
    static const char spawned[] = "from multiprocessing";
    for (pid_t parent; (parent = process_parent(process)) > 0 && getpgid(parent) == group;
         process = parent) {
        ProcessCommand own = read_command(process), above = read_command(parent);
        bool is_fork = memcmp(own.words, above.words, sizeof own.words) == 0;
        if (is_shell(&own) || !(is_fork || memmem(own.words, own.size, spawned, strlen(spawned)))) {
            return false;
        }
        if (job_signal_is_caught_by(parent)) {
            return true;
        }
    }
    return false;
}

bool save_signal_send(SaveSignal *sent, pid_t group) {
    DIR *processes = opendir("/proc");
    if (processes == NULL) {
        return false;
    }
    bool has_helpers = false;
    int count = 0;
    for (const struct dirent *entry;
         count < SAVE_SIGNAL_MAX_RECEIVERS && (entry = readdir(processes)) != NULL;) {
        pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
        if (process <= 0 || getpgid(process) != group) {
            continue;
        }
        if (is_helper(process, group)) {
            has_helpers = true;
        } else {
            sent->receivers[count++] = process;
        }
    }
    closedir(processes);
    sent->count = has_helpers && count < SAVE_SIGNAL_MAX_RECEIVERS ? count : 0;
    for (int i = 0; i < sent->count; i++) {
        kill(sent->receivers[i], SIGTERM);
    }
    return sent->count > 0;
}

bool save_signal_is_awaited(const SaveSignal *sent) {
    for (int i = 0; i < sent->count; i++) {
        if (kill(sent->receivers[i], 0) == 0) {
            return true;
        }
    }
    return false;
}
