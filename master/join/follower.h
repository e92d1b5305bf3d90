// A joined job while another is the master: it runs the trials that it is given, logs what its
// workers report, and watches for the master's place to fall vacant.
#pragma once

#include "master/job/limits.h"
#include "master/join/job_log.h"
#include "master/join/takeover.h"

typedef struct Follower Follower;

// Borrows all four.
ALLOCATES Follower *follower_create(Pool *pool, JobLimits *limits, JobLog *log, Takeover *takeover);
void follower_free(Follower *follower);

// Follows one master after another. Sets *reason to why the job ends, or to STOP_NONE if it should
// now try to be the master. If another job is quicker, call it again.
bool follower_run(Follower *follower, StopReason *reason, Error *error);

// Whether the search's present run was ordered to drain.
bool follower_drains(const Follower *follower);
// How many attempts it has started.
int follower_started(const Follower *follower);
