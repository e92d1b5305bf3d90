// Random search: configurations drawn uniformly, whatever the results.
#pragma once

#include "surrogate/sampler/method.h"

// Borrows the seen set.
ALLOCATES SamplingMethod *random_search_create(SeenSet *seen);
