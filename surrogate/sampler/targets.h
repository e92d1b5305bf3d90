// What is modelled, one regressor each: the objectives as losses, then the constraints' metrics,
// then the logarithm of the cost, then failure. Objectives too many for hypervolume make one target
// together.
#pragma once

#include "surrogate/acquisition/improvement.h"
#include "surrogate/sampler/workset.h"

enum { TARGETS_MAX = IMPROVEMENT_MAX_OBJECTIVES + GOALS_MAX_CONSTRAINTS + 2 };

int targets_objective_count(const Goals *goals);
int targets_cost(const Goals *goals);
int targets_count(const Goals *goals);

// Failure is 1 and success 0. The eligible trials keep their rows. The count is 0 where there is
// nothing to learn; free the result either way. `seed` draws the weights of joined objectives.
Observations targets_observe(const Workset *workset, int target, uint64_t seed);
