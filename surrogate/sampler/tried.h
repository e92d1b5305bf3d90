// The configurations that a search has started, so that none is proposed twice.
#pragma once

#include "common/experiment/space.h"
#include "common/experiment/trial.h"

typedef struct Tried Tried;

ALLOCATES Tried *tried_create(const Space *space);
void tried_free(Tried *tried);

// Takes in the trials that are new in the history.
void tried_update(Tried *tried, const History *history);
bool tried_has(const Tried *tried, const double *config);

// A random configuration that is new. False if there is none left.
bool tried_draw_new(Tried *tried, Rng *rng, double *config);
