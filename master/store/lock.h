// The lock that makes one master the store's only writer. The system releases it when the process
// ends, however it ends. Where locks do not reach other hosts, the master's heartbeat stands in.
#pragma once

#include "common/base/error.h"

enum { LOCK_HEARTBEAT_SECONDS = 5, LOCK_SILENCE_SECONDS = 20 };

// The last two write without a run: for one order, which others wait for, or for `wfhps confirm`.
typedef enum { LOCK_AS_MASTER, LOCK_BRIEFLY, LOCK_AT_LENGTH } LockRole;
typedef enum { LOCK_TAKEN, LOCK_HELD_BY_MASTER, LOCK_FAILED } LockOutcome;

// A master creates the file if need be. Once taken, the lock lasts until lock_release.
LockOutcome lock_take(const char *path, LockRole role, int *descriptor, Error *error);
// Accepts -1. Never close the descriptor yourself.
void lock_release(int descriptor);

// Whether a master holds it.
bool lock_is_held(const char *path);

// Says that the master has synced what earlier ones left, so that any unsynced batch is its own.
void lock_mark_run_begun(int descriptor);
bool lock_run_has_begun(const char *path);

// Says that whoever locks the tables meanwhile is the master, and not another program.
void lock_mark_commit(int descriptor, bool committing);
bool lock_is_committing(const char *path);

typedef struct {
    char text[256];
} HostName;

HostName lock_host(void);
// Differs between hosts, and each time that a host starts. Empty if the system does not say.
HostName lock_boot(void);
