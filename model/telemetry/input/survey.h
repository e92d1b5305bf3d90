// Finds the keys of telemetry: the columns and tags that tell apart rows of one node and one time,
// such as a GPU's index. It goes by what the columns hold, so that no name needs to be known.
#pragma once

#include "model/telemetry/input/catalog.h"
#include "model/telemetry/input/point.h"

// Decides the KeyRole of each source in the log. Fails if only their files, which `paths` names,
// tell rows apart, or if a new key would split a feature that is already known.
bool survey_keys(const PointLog *log, const char *const *paths, Catalog *catalog, Error *error);

// How many times the most frequent series in the log has been sampled.
int survey_rounds(const PointLog *log);
