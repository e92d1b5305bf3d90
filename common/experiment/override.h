// --set KEY.PATH=VALUE, applied to an experiment's JSON.
#pragma once

#include "common/base/error.h"

#include <cJSON.h>

// The value is JSON, or else a string; null removes the key. A number in the path is a position in
// a list, and missing objects on the way are made. Fixing model.NAME stops searching space.NAME,
// and the reverse. Names of parameters and metrics may hold dots; any key may be in double quotes.
bool override_apply(cJSON *experiment, const char *assignment, Error *error);

// Whether a string came from an override, in which case a path starts at the working folder.
bool override_supplied(const cJSON *string);
