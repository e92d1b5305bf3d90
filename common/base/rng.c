#include "common/base/rng.h"

#include <math.h>

// SplitMix64: a counter, passed through a bijective mixer.
static const uint64_t GOLDEN_STEP = 0x9e3779b97f4a7c15;

static uint64_t mix(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

uint64_t rng_derive(uint64_t seed, uint64_t stream) {
    return mix(mix(seed + GOLDEN_STEP) + (stream + 1) * GOLDEN_STEP);
}

Rng rng_make(uint64_t seed, uint64_t stream) {
    return (Rng){rng_derive(seed, stream)};
}

uint64_t rng_next(Rng *rng) {
    rng->state += GOLDEN_STEP;
    return mix(rng->state);
}

double rng_uniform(Rng *rng) {
    return (double)(rng_next(rng) >> 11) * 0x1p-53;
}

int rng_below(Rng *rng, int count) {
    return (int)(((rng_next(rng) >> 32) * (uint64_t)count) >> 32);
}

double rng_normal(Rng *rng) {
    double radius = sqrt(-2 * log(1 - rng_uniform(rng)));
    return radius * cos(2 * M_PI * rng_uniform(rng));
}

void rng_shuffle(Rng *rng, int *items, int count) {
    for (int last = count - 1; last > 0; last--) {
        int chosen = rng_below(rng, last + 1);
        int item = items[chosen];
        items[chosen] = items[last];
        items[last] = item;
    }
}
