// How the front of a search with several objectives grew.
#pragma once

#include "master/results/trial_set.h"

// An array of [seconds of searching, hypervolume], which the caller deletes. Each objective is
// scaled so that its best value is 0 and a poor one is 1, the reference. The array is empty for one
// objective, and where the front is too large to measure quickly.
ALLOCATES cJSON *hypervolume_trace(const TrialSet *set);
