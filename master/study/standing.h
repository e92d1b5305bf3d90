// How two trials compare at a rung, by their curves alone.
#pragma once

#include "common/experiment/goals.h"
#include "common/experiment/trial.h"

// Whether `trial` was as good as `other` in every objective there, and met the constraints. False
// unless both have reported at that rung.
bool standing_covers(const Goals *goals, const Trial *trial, const Trial *other, int rung);
