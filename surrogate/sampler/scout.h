// Where a poor trial is stopped within a few steps, trying one costs little. So between the
// modelled proposals come scouts: random configurations, and good ones with a few parameters drawn
// afresh. They find what a model that is sure of itself would never look at.
#pragma once

#include "surrogate/sampler/archive.h"

// How many scouts go with each modelled proposal: the more, the sooner trials have been stopped.
// Brings the archive up to date.
int scouts_per_proposal(Archive *archive, const History *history);
void scout_propose(const Archive *archive, const History *history, Rng *rng, double *config);

// Stretches a point of an even design, so that as many of them lie on bounds as scouts do.
void scout_spread(const Space *space, double *point);
