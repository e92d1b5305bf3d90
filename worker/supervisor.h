// Runs one trial at a time in a child process, and tells the master its steps and its result. It
// waits for nothing, so that the worker's loop keeps answering.
#pragma once

#include "transport/channel.h"
#include "worker/worker_config.h"

#include <poll.h>

typedef struct Supervisor Supervisor;

enum { SUPERVISOR_POLL_COUNT = 4 };

// Borrows both.
ALLOCATES Supervisor *supervisor_create(const WorkerConfig *worker_config, Channel *master);
// Ends the child and all its descendants. A trial that was running gets no result.
void supervisor_free(Supervisor *supervisor);

// Takes a MESSAGE_TRIAL. Only when the last trial has had its result.
void supervisor_start(Supervisor *supervisor, const Message *request);
bool supervisor_is_busy(const Supervisor *supervisor);
// Does nothing unless that trial is running.
void supervisor_cancel(Supervisor *supervisor, int trial);
// Likewise. The trial gets one SIGTERM, and SIGKILL after `grace` seconds. After a signal, which
// may be on its way to the program too, SIGTERM waits for a moment.
void supervisor_interrupt(Supervisor *supervisor, int trial, double grace, bool follows_signal);

// Fills SUPERVISOR_POLL_COUNT entries, and returns the seconds for which it can wait. Call
// supervisor_advance after those, after an event on an entry, and after a signal.
double supervisor_prepare_poll(const Supervisor *supervisor, struct pollfd *polled);
void supervisor_advance(Supervisor *supervisor, const struct pollfd *polled);
