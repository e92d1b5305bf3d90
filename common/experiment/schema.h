// The JSON Schema of experiment files, made from the same tables that the parser checks against.
#pragma once

#include "common/experiment/experiment.h"

// The caller deletes it.
ALLOCATES cJSON *experiment_schema(const ModelType *const *types);
