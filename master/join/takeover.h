// Whether a joined job may become the master. The store's lock settles that among the jobs that it
// reaches. Where locks stay within each host, a claim in the inbox picks one host for each run.
#pragma once

#include "master/results/results.h"

// Start from takeover_begin.
typedef struct {
    const char *store_path;
    int ended_before;     // the last run that was over before this job came
    StoredRun run;        // the latest, as last read; its number is 0 if there is none
    double next_reading;  // of the store, on the monotonic clock
    int failed_readings;  // in a row
    int claim;            // how many claims to follow that run have come to nothing
    double claim_noticed; // when another host's was first seen, or 0
} Takeover;

Takeover takeover_begin(const char *store_path);

// Whether the store has no master now. If so, `run` says how the last one ended.
bool takeover_is_vacant(Takeover *takeover);
// Whether that run was the master's while this job was there.
bool takeover_witnessed_run(const Takeover *takeover);

// After takeover_is_vacant. Sets *won if this host may try the store's lock.
bool takeover_claim(Takeover *takeover, bool *won, Error *error);
// Deletes the claims that led to this run and those before it.
void takeover_remove_claims(const char *store_path, int run);
