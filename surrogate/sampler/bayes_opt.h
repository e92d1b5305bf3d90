// Bayesian optimisation: an initial design, and then proposals from a surrogate, with a budget of
// computation that depends on how many workers wait.
#pragma once

#include "surrogate/sampler/method.h"
#include "surrogate/sampler/surrogate.h"

// Borrows the space, the goals and the seen set.
ALLOCATES SamplingMethod *bayes_opt_create(Surrogate *(*create_surrogate)(Archive *archive),
                                           const Space *space, const Goals *goals,
                                           const SeenSet *seen, uint64_t seed);
