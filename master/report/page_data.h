// Everything that the report's script shows, as JSON.
#pragma once

#include "master/report/page_trials.h"

// The caller deletes the result.
cJSON *page_data_gather(Results *results, TrialCommandWriter *write_command, size_t bytes,
                        Error *error);
