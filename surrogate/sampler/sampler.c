#include "surrogate/sampler/sampler.h"

#include "surrogate/sampler/bayes_opt.h"
#include "surrogate/sampler/random_search.h"

#include <stdlib.h>

struct Sampler {
    SurrogateKind kind;
    uint64_t seed;
    SeenSet *seen;
    SamplingMethod *method;
};

// The Gaussian process's points are about as good as the forest's or better, in every kind of space
// measured. Past this size one of its proposals takes over a tenth of a second.
enum { GP_MAX_PARAMETERS = 128 };

static SurrogateKind choose_kind(const Space *space) {
    return space->count <= GP_MAX_PARAMETERS ? SURROGATE_GP : SURROGATE_FOREST;
}

Sampler *sampler_create(SurrogateKind kind, const Space *space, const Goals *goals, uint64_t seed) {
    Sampler *sampler = memory_new(1, sizeof *sampler);
    sampler->kind = kind == SURROGATE_AUTO ? choose_kind(space) : kind;
    sampler->seed = seed;
    sampler->seen = seen_set_create(space);
    if (sampler->kind == SURROGATE_RANDOM) {
        sampler->method = random_search_create(sampler->seen);
    } else {
        sampler->method = bayes_opt_create(sampler->kind == SURROGATE_GP ? gp_surrogate_create
                                                                         : forest_surrogate_create,
                                           space, goals, sampler->seen, seed);
    }
    return sampler;
}

void sampler_free(Sampler *sampler) {
    if (sampler) {
        sampler->method->free(sampler->method);
        seen_set_free(sampler->seen);
        free(sampler);
    }
}

void sampler_allow_threads(Sampler *sampler, int threads) {
    sampler->method->threads = threads;
}

SurrogateKind sampler_kind(const Sampler *sampler) {
    return sampler->kind;
}

bool sampler_propose(Sampler *sampler, const History *history, int waiting, double *config) {
    seen_set_update(sampler->seen, history);
    // Its own stream, apart from the trials' seeds.
    Rng rng = rng_make(rng_derive(sampler->seed, UINT64_MAX), history->count);
    return sampler->method->propose(sampler->method, history, waiting, &rng, config) ||
           seen_set_draw_new(sampler->seen, &rng, config);
}

bool sampler_refine(Sampler *sampler, const History *history) {
    return sampler->method->refine(sampler->method, history);
}
