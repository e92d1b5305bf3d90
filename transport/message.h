// What the master and its workers say to each other, and its form as bytes. Both ends run the same
// build, so that form is no promise.
#pragma once

#include "common/experiment/metrics.h"
#include "common/experiment/trial.h"

#include <stdint.h>

// How often each side shows that it is alive.
#define HEARTBEAT_SECONDS 1.0

typedef enum {
    // Either way.
    MESSAGE_HEARTBEAT,
    MESSAGE_QUIT, // a rank sends it back once its trials are gone
    // To a worker.
    MESSAGE_SETUP,
    MESSAGE_TRIAL,
    MESSAGE_CANCEL,
    MESSAGE_INTERRUPT,
    // To the master.
    MESSAGE_HELLO, // from a worker that has just started, or started again
    MESSAGE_STEP,
    MESSAGE_RESULT, // exactly one for each trial, even a cancelled one
    MESSAGE_GONE,   // from the transport: the worker has ended for good, after a signal to stop
} MessageType;

// A worker's share of its host.
typedef struct {
    int local_rank;
    int threads;
} CpuShare;

typedef struct {
    MessageType type;
    int trial;
    int step;
    CpuShare cpu_share;           // SETUP
    int gpu_position;             // SETUP
    double master_timeout;        // SETUP: the silence after which the master counts as gone
    uint64_t fingerprint;         // SETUP: of the master's data
    EarlierAttempts earlier;      // TRIAL
    double grace;                 // SETUP and INTERRUPT
    bool follows_signal;          // INTERRUPT: the sender has had a signal to stop
    bool interrupted, has_folder; // RESULT
    // The texts come after the plain fields. Any may be NULL.
    const char *text;    // SETUP: the saved experiment; TRIAL: the parameters; RESULT: the log
    const char *failure; // RESULT: why it failed, or NULL
    const char *folder;  // TRIAL
    const char *attributes, *notes, *warning; // RESULT; notes also STEP, if there are new ones
    Metrics metrics;                          // STEP and RESULT
} Message;

// The caller frees the bytes.
ALLOCATES char *message_encode(const Message *message, size_t *size);

// Puts messages together again from a stream of bytes that arrives in any pieces. Start from {0}.
typedef struct {
    char *bytes;
    size_t start, end, capacity;
} Inbox;

void inbox_add(Inbox *inbox, const char *bytes, size_t size);
// False if no whole message is there yet. Its texts are valid until the next inbox_add.
bool inbox_take(Inbox *inbox, Message *message);
void inbox_free(Inbox *inbox);
