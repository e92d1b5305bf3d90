// The variables with which a trial's program starts.
#pragma once

#include "model/command.h"
#include "worker/worker_config.h"

// NAME=VALUE entries, for the caller to free. A persistent program has no trial, and a built-in
// model no file of reports either.
StringList program_environment(const WorkerConfig *worker_config, const CommandSettings *command,
                               const TrialValues *trial, const char *report_path);
