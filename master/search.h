// A whole search as its user sees it, from loading the data to the closing summary.
#pragma once

#include "common/experiment/experiment.h"
#include "common/table/rows.h"
#include "transport/transport.h"

typedef struct {
    const Experiment *experiment;
    const char *store_path;
    const char *resume_command;     // shown when there is more to do
    double started, allocation_end; // as for job_limits_make, by clock_monotonic
    bool joins;                     // the search that holds the store, if one does
    RowFormat format;
} SearchRequest;

// Closes the transport.
bool search_run(const SearchRequest *request, Transport *transport, Error *error);

// Loads the model's data once, which shows its warnings and fills its cache for the workers.
bool search_summarise_data(const Experiment *experiment, DataSummary *data, Error *error);
