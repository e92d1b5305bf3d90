// The inside of a Results, for the modules that query its database themselves.
#pragma once

#include "master/results/results.h"
#include "master/store/fields.h"

struct Results {
    Database *database; // in a read transaction, or a private copy
    Fields fields;
    Experiment *experiment;
    cJSON *identity;
    DataSummary data;
    StoredRun run;
    int created_format;
};

// Whether the latest run's master still exists.
bool results_has_master(const Results *results);
// A trial that is stored as running reads as interrupted once its master is gone.
TrialState results_read_state(const Results *results, sqlite3_stmt *row, int column);
