// What a sampling method implements. The rest of the program uses sampler.h.
#pragma once

#include "surrogate/sampler/seen_set.h"

// The first member of each implementation.
typedef struct SamplingMethod SamplingMethod;
struct SamplingMethod {
    // Fills `config` with a configuration that is not in the seen set. False if it found none;
    // the sampler then draws one at random.
    bool (*propose)(SamplingMethod *self, const History *history, int waiting, Rng *rng,
                    double *config);
    // As sampler_refine.
    bool (*refine)(SamplingMethod *self, const History *history);
    void (*free)(SamplingMethod *self);
    int threads; // as for sampler_allow_threads
};
