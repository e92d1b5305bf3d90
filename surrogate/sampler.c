#include "surrogate/sampler.h"

#include <stdlib.h>

struct Sampler {
    const Space *space;
    uint64_t seed;
};

Sampler *sampler_create(SurrogateKind kind, const Space *space, const Goals *goals, uint64_t seed) {
    (void)kind;
    (void)goals;
    Sampler sampler = {space, seed};
    return memory_copy(&sampler, 1, sizeof sampler);
}

void sampler_free(Sampler *sampler) {
    free(sampler);
}

bool sampler_propose(Sampler *sampler, const History *history, int waiting, double *config) {
    (void)waiting;
    Rng rng = rng_make(sampler->seed, history->count);
    space_sample(sampler->space, &rng, config);
    return true;
}

bool sampler_refine(Sampler *sampler, const History *history) {
    (void)sampler;
    (void)history;
    return false;
}

SurrogateKind sampler_kind(const Sampler *sampler) {
    (void)sampler;
    return SURROGATE_RANDOM;
}
