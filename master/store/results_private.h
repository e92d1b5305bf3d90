// What the store's own files know of a Results.
#pragma once

#include "master/store/fields.h"
#include "master/store/results.h"

struct Results {
    Database *database; // in a read transaction, or a private copy
    Fields fields;
    Experiment *experiment;
    cJSON *identity;
    DataSummary data;
    StoredRun run;
};
