// The configurations that a search has started, so that none is proposed twice.
#pragma once

#include "common/experiment/space.h"
#include "common/experiment/trial.h"

typedef struct SeenSet SeenSet;

ALLOCATES SeenSet *seen_set_create(const Space *space);
void seen_set_free(SeenSet *seen);

// Takes in the trials that are new in the history.
void seen_set_update(SeenSet *seen, const History *history);
// Also true of one that breaks a rule, which may not be proposed either.
bool seen_set_has(const SeenSet *seen, const double *config);

// A random configuration that is new. False if there is none left.
bool seen_set_draw_new(SeenSet *seen, Rng *rng, double *config);
