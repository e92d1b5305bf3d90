// Seeded random numbers that are the same on every platform. There is no global generator.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} Rng;

// An independent seed for each `stream` of one `seed`.
uint64_t rng_derive(uint64_t seed, uint64_t stream);
Rng rng_make(uint64_t seed, uint64_t stream);

uint64_t rng_next(Rng *rng);
// In [0, 1).
double rng_uniform(Rng *rng);
// In [0, count).
int rng_below(Rng *rng, int count);
double rng_normal(Rng *rng);
void rng_shuffle(Rng *rng, int *items, int count);
