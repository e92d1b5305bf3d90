// The inside of a Results, for the modules that query its database themselves.
#pragma once

#include "master/results/results.h"
#include "master/store/fields.h"
#include "master/store/spool.h"

struct Results {
    Database *database; // in a read transaction
    Fields fields;
    Experiment *experiment;
    cJSON *identity;
    DataSummary data;
    StoredRun run;
    SpoolFindings spool;
    int created_format;
    char store_id[32];
    bool learns_space; // its experiment declares none, and has the one learned so far
};

// For the holder of the lock: with all of the spool, synced or not, and no warning about it.
Results *results_open_to_write(const char *path, Error *error);

// Whether the latest run's master still exists.
bool results_has_master(const Results *results);
// A trial that is stored as running reads as interrupted once its master is gone.
TrialState results_read_state(const Results *results, sqlite3_stmt *row, int column);
