// Configurations of which the user gives some values and the search chooses the rest. `given` is a
// configuration with NaN for each value that is left out.
#pragma once

#include "common/experiment/space.h"

// Reads an object of parameters. A number that misses its grid or range by rounding is moved onto
// it. A value is dropped if other given values make its parameter inactive. Fails for unknown
// names, for values outside the space other than a number's "default", and if no completion keeps
// the rules. NULL gives no value.
bool partial_read(const Space *space, const cJSON *json, double *given, Error *error);

// Whether it leaves nothing to choose, and so is a configuration as it stands.
bool partial_is_whole(const Space *space, const double *given);
// Whether the configuration has every given value.
bool partial_matches(const Space *space, const double *given, const double *config);

// Turns `config`, a proposal, into one with the values from partial_read, in which those are active
// and the rules hold. It changes the proposal no further than that needs.
void partial_complete(const Space *space, const double *given, Rng *rng, double *config);
// Likewise from the middle of the space, and always alike.
void partial_complete_middle(const Space *space, const double *given, double *config);
