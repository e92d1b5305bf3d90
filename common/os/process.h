// Starting child processes, and making sure that none of their descendants is left behind.
#pragma once

#include "common/base/error.h"

#include <poll.h>
#include <sys/types.h>

// Stays valid even if the installed file is replaced during a search.
#define PROCESS_OWN_PROGRAM "/proc/self/exe"

typedef struct {
    const char *program; // looked up on the PATH unless it has a slash
    const char *const *arguments;
    const char *const *environment; // NULL for ours
    const char *folder;             // NULL for ours
    int descriptors[4];             // become the child's 0 to 3; -1 gives /dev/null
    bool dies_with_parent;
} ProcessPlan;

// Starts the child in a session of its own, out of reach of signals meant for our process group.
// From then on we adopt its orphaned descendants. Returns -1 on failure, with errno set.
pid_t process_start(const ProcessPlan *plan, Error *error);

// Whether the child ends within `seconds`. It is left for waitpid() to collect.
bool process_await(pid_t child, double seconds);

// Kills and collects every descendant of this process, except the `spared` children and theirs.
// Those in our own session stay too: they came with the shell that became us, as in `> >(tee log)`.
void process_kill_descendants(const pid_t *spared, int spared_count);

// 0 if the process is gone.
pid_t process_parent(pid_t process);

// poll() with a timeout in seconds.
void process_poll(struct pollfd *polled, int count, double seconds);
