// Reads the Stampede database that pegasus-monitord keeps of a run, also while the run goes on.
#pragma once

#include "model/workflow/runs/formats/recorded_run.h"

// It has every default column but the four about staging.
enum { STAMPEDE_FIELDS = FIELDS_ALL & ~FIELDS_STAGING };

// For recorded_run_read. Never writes to the database. Messages name no path.
bool stampede_read(RecordedRun *run, const char *path, Error *error);
