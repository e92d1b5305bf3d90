// The SIGTERM that asks a trial to save. A wrapper script does not pass it on, so it must reach the
// whole process group. But PyTorch raises an exception, before the program can save, once a
// DataLoader's worker dies of it. So a process that catches the signal keeps its helpers: the
// children that it forked, or started through Python's multiprocessing.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum { SAVE_SIGNAL_MAX_RECEIVERS = 256 };

typedef struct {
    pid_t receivers[SAVE_SIGNAL_MAX_RECEIVERS];
    int count;
} SaveSignal;

// Signals the group's processes other than helpers. False, with nothing sent, if it has no helpers
// or too many other processes: then signal the whole group.
bool save_signal_send(SaveSignal *sent, pid_t group);
// Whether any receiver is still running.
bool save_signal_is_awaited(const SaveSignal *sent);
