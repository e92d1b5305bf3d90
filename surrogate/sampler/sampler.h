// The seam through which the master gets configurations. Whatever a sampler caches can be rebuilt
// from the history, so resuming needs no saved state.
#pragma once

#include "common/experiment/experiment.h"
#include "common/experiment/trial.h"

typedef struct Sampler Sampler;

// Borrows the space and the goals.
ALLOCATES Sampler *sampler_create(SurrogateKind kind, const Space *space, const Goals *goals,
                                  uint64_t seed);
void sampler_free(Sampler *sampler);

// Lets it propose on up to so many threads, the caller's included, once very many workers wait.
// Call it before the first proposal. No proposal depends on it.
void sampler_allow_threads(Sampler *sampler, int threads);

// Fills `config` with a configuration that is neither finished nor pending. Always pass the same
// history. `waiting` counts the free workers behind this one, for whose sake the sampler may
// compute less; results never depend on the clock. False when a finite space is used up.
bool sampler_propose(Sampler *sampler, const History *history, int waiting, double *config);

// Does a few milliseconds of the work that would improve later proposals, for a master with several
// workers and nothing else to do. False when there is none left. Never required.
bool sampler_refine(Sampler *sampler, const History *history);

// The surrogate in use, with `auto` decided.
SurrogateKind sampler_kind(const Sampler *sampler);
