// One node of a saved state: a JSON object of its scalars, and its tensors. Only for state.c.
#pragma once

#include "model/model_file.h"
#include "model/telemetry/alerts/monitor.h"

// For a field whose key in the file is not its name.
#define STORED_AS(key, Struct, field, kind)                                                        \
    .name = (key), .type = (kind), .offset = offsetof(Struct, field)

cJSON *state_node_save(ModelFile *file, const Monitor *monitor, int node);
// Adds the node to the monitor and its catalog.
bool state_node_load(ModelFile *file, Monitor *monitor, const cJSON *json, Error *error);
