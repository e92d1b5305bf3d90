// Tries an experiment out before an allocation is spent on it.
#pragma once

#include "common/experiment/experiment.h"
#include "common/table/rows.h"

// Loads the data, runs the beginning of one trial as a search would, and prints what it found and
// what a search will need. Fails if that trial does.
bool check_run(const Experiment *experiment, FILE *out, RowFormat format, Error *error);
