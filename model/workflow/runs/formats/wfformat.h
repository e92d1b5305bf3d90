// Reads a WfCommons instance, in WfFormat 1.5 or later or in the layout of the versions before it.
#pragma once

#include "model/workflow/runs/formats/recorded_run.h"

enum { WFFORMAT_MAX_BYTES = 256 << 20 };

// For recorded_run_read. Messages name no path.
bool wfformat_read(RecordedRun *run, const char *path, Error *error);
