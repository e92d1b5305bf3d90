// A search can settle on a range's bound, or in one branch of a conditional space, that merely
// looked good first. An alternative is the part of the space that such a choice rules out. Once the
// search has stalled, alternatives get turns in which only their own best trial is to be beaten.
#pragma once

#include "surrogate/sampler/workset.h"

typedef struct {
    Region region;
    int row; // of the pool: its best eligible trial, or -1
} Alternative;

// For one objective, and a pool with an eligible trial. False while the best result still improves,
// or if it lies on no bound and in no branch.
bool alternative_choose(const Workset *pool, Alternative *alternative);
