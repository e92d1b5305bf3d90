#include "surrogate/point.h"

#include <math.h>

void point_from_config(const Space *space, const double *config, double *point) {
    for (int i = 0; i < space->count; i++) {
        const Parameter *parameter = &space->parameters[i];
        if (isnan(config[i])) {
            point[i] = parameter->type == PARAMETER_CATEGORICAL ? -1 : 0.5;
        } else {
            point[i] = parameter_to_unit(parameter, config[i]);
        }
    }
}

void point_snap(const Space *space, double *point, double *config) {
    space_from_unit(space, point, config);
    point_from_config(space, config, point);
}

double point_distance(const Space *space, const double *a, const double *b, const double *gains) {
    double squares = 0;
    for (int i = 0; i < space->count; i++) {
        bool categorical = space->parameters[i].type == PARAMETER_CATEGORICAL;
        squares += gains[i] * (categorical ? a[i] != b[i] : (a[i] - b[i]) * (a[i] - b[i]));
    }
    return sqrt(squares);
}

void region_set_whole(Region *region, const Space *space) {
    for (int i = 0; i < space->count; i++) {
        region->lower[i] = 0;
        region->upper[i] = 1;
    }
}

static int next_prime(int after) {
    int candidate = after + 1;
    for (int divisor = 2; divisor * divisor <= candidate; divisor++) {
        if (candidate % divisor == 0) {
            candidate++;
            divisor = 1;
        }
    }
    return candidate;
}

// Where a random permutation of the digits below `base` sends one of them: its rank among random
// keys.
static int permute_digit(uint64_t seed, int base, int digit) {
    uint64_t key = rng_derive(seed, digit);
    int rank = 0;
    for (int other = 0; other < base; other++) {
        rank += rng_derive(seed, other) < key;
    }
    return rank;
}

// The index's digits, mirrored about the point, each through a permutation of its own.
static double scrambled_inverse(uint64_t seed, int base, int index) {
    double value = 0, cell = 1;
    for (int rest = index, place = 0; cell > 1e-3 || rest > 0; rest /= base, place++) {
        cell /= base;
        value += cell * permute_digit(rng_derive(seed, place), base, rest % base);
    }
    Rng jitter = rng_make(~seed, index);
    return value + cell * rng_uniform(&jitter);
}

void point_from_sequence(int dimension, uint64_t seed, int index, double *point) {
    for (int i = 0, base = 2; i < dimension; i++, base = next_prime(base)) {
        point[i] = scrambled_inverse(rng_derive(seed, i), base, index);
    }
}
