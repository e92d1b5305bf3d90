// Making sure that no other master writes to a store, where its lock alone cannot tell.
#pragma once

#include "common/base/error.h"

// For when the lock is held. Says who holds it, and returns false.
bool other_master_refuse(const char *path, Error *error);

// For when the lock is taken. Some file systems keep locks within each host, so this waits until a
// master elsewhere that recorded no stop has been silent for long enough, and fails if it is not.
// It comes before opening the store for writing, which would roll back that master's commit.
bool other_master_wait_out(const char *path, Error *error);

// For a master that has been silent. Fails if a run has started after the one with this id.
bool other_master_check_none_since(const char *path, const char *run_id, Error *error);
