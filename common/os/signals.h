// Turns signals into requests that a loop looks at when it is ready. They apply to the process.
#pragma once

#include <stdbool.h>

// In order of urgency: a request is only ever replaced by a more urgent one.
typedef enum {
    REQUEST_NONE,
    REQUEST_DRAIN, // SIGUSR1
    REQUEST_STOP,  // SIGTERM, SIGINT or SIGHUP
} SignalRequest;

// Catches those signals and SIGCHLD from now on, and makes failed writes errors, not signals.
void signals_watch(void);
SignalRequest signals_request(void);
// How many requests to stop have come.
int signals_stop_count(void);
// While set, a request to stop ends the process instead: for long work that has nothing to save.
void signals_stop_at_once(bool at_once);

// For poll(): readable from the arrival of a caught signal until signals_acknowledge.
int signals_descriptor(void);
void signals_acknowledge(void);
