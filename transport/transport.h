// The master's end of its connections to workers, which count from 0. A worker is always a process
// of `wfhps worker`: the master's own child, or the child of a rank that relays its messages.
#pragma once

#include "common/base/error.h"
#include "transport/placement.h"

typedef struct Transport Transport;

struct Transport {
    int worker_count;
    Placement *places;
    // Messages to one worker arrive in order, or never.
    void (*send)(Transport *transport, int worker, const Message *message);
    // Waits for up to `seconds`, and less after a signal. Texts are valid until the next call.
    bool (*receive)(Transport *transport, double seconds, int *worker, Message *message);
    // Ends the workers and their trials, and frees the transport.
    void (*close)(Transport *transport);
};

// Starts the workers as children, and starts one again if it dies. They end when this process does.
Transport *transport_open_local(int worker_count, Error *error);
