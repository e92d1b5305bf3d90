// Everything that the report's script shows, as JSON.
#pragma once

#include "master/results/results.h"

// The caller deletes the result.
cJSON *page_data_gather(Results *results, Error *error);
