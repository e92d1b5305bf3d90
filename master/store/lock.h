// The lock that makes one master the store's only writer. The system releases it when the process
// ends, however it ends. Where locks do not reach other hosts, the master's heartbeat stands in.
#pragma once

#include "common/base/error.h"

enum { LOCK_HEARTBEAT_SECONDS = 5, LOCK_SILENCE_SECONDS = 20 };

typedef enum { LOCK_TAKEN, LOCK_HELD_BY_ANOTHER, LOCK_FAILED } LockOutcome;

// Creates the file if need be. Once taken, the lock lasts until *descriptor is closed.
LockOutcome lock_take(const char *path, int *descriptor, Error *error);

// Closing any descriptor of a file drops the locks that SQLite holds on it in this process, so do
// not call this during a transaction.
bool lock_is_held(const char *path);

typedef struct {
    char text[256];
} HostName;

HostName lock_host(void);
