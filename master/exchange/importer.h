// Collects the trials of one warm-start file, whatever its format, into a history.
#pragma once

#include "master/discovery/discovery.h"
#include "master/results/results.h"

typedef struct {
    const Experiment *experiment;
    History *history;
    Discovery *discovery; // gets the parameters, unless it is NULL
    int taken, left_out;
    Error first_rejection; // why the first trial was left out
} Importer;

// Uses the trial's state, parameters and metrics. Skips an unfinished trial without counting it.
void importer_add(Importer *importer, const StoredTrial *trial);
