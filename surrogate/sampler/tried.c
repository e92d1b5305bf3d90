#include "surrogate/sampler/tried.h"

#include "common/base/hash.h"

#include <math.h>
#include <stdlib.h>

enum { RANDOM_DRAWS = 64 };

struct Tried {
    const Space *space;
    uint64_t *slots; // fingerprints, by open addressing; 0 where empty
    size_t capacity; // a power of two
    int read;        // trials of the history
    // An odometer over the discrete parameters: every configuration before it has been tried.
    double levels[SPACE_MAX_PARAMETERS];
};

Tried *tried_create(const Space *space) {
    Tried *tried = memory_new(1, sizeof *tried);
    tried->space = space;
    tried->capacity = 64;
    tried->slots = memory_new(tried->capacity, sizeof(uint64_t));
    return tried;
}

void tried_free(Tried *tried) {
    if (tried) {
        free(tried->slots);
        free(tried);
    }
}

// A stepped value counts by its level, so that 0.3 and 0.1 + 0.2 are the same configuration.
static uint64_t fingerprint(const Space *space, const double *config) {
    uint64_t hash = 0;
    for (int i = 0; i < space->count; i++) {
        const Parameter *parameter = &space->parameters[i];
        double key = config[i];
        if (parameter->step > 0) {
            key = round((key - parameter->low) / parameter->step * 1024);
        }
        key = isnan(key) ? INFINITY : key + 0.0; // one NaN, and one zero
        hash = hash_bytes(hash, &key, sizeof key);
    }
    return rng_derive(hash, 0) | 1;
}

static uint64_t *find_slot(const Tried *tried, uint64_t key) {
    size_t slot = (key >> 1) & (tried->capacity - 1);
    while (tried->slots[slot] && tried->slots[slot] != key) {
        slot = (slot + 1) & (tried->capacity - 1);
    }
    return &tried->slots[slot];
}

static void grow(Tried *tried) {
    uint64_t *old = tried->slots;
    size_t old_capacity = tried->capacity;
    tried->capacity *= 2;
    tried->slots = memory_new(tried->capacity, sizeof(uint64_t));
    for (size_t slot = 0; slot < old_capacity; slot++) {
        if (old[slot]) {
            *find_slot(tried, old[slot]) = old[slot];
        }
    }
    free(old);
}

void tried_update(Tried *tried, const History *history) {
    for (; tried->read < history->count; tried->read++) {
        if (2 * (size_t)tried->read >= tried->capacity) {
            grow(tried);
        }
        uint64_t key = fingerprint(tried->space, history->trials[tried->read].config);
        *find_slot(tried, key) = key;
    }
}

bool tried_has(const Tried *tried, const double *config) {
    return *find_slot(tried, fingerprint(tried->space, config)) != 0;
}

static void read_odometer(const Tried *tried, Rng *rng, double *config) {
    const Space *space = tried->space;
    for (int rank = 0; rank < space->count; rank++) {
        int i = space->order[rank];
        const Parameter *parameter = &space->parameters[i];
        double unit =
            parameter->step > 0
                ? parameter_to_unit(parameter, parameter_level(parameter, tried->levels[i]))
                : rng_uniform(rng);
        config[i] = space_is_active(space, config, i) ? parameter_from_unit(parameter, unit) : NAN;
    }
}

// Moves past `config`, the odometer's reading. False at the end.
static bool advance_odometer(Tried *tried, const double *config) {
    const Space *space = tried->space;
    for (int rank = space->count - 1; rank >= 0; rank--) {
        int i = space->order[rank];
        const Parameter *parameter = &space->parameters[i];
        if (!isnan(config[i]) && parameter->step > 0 &&
            tried->levels[i] + 1 < parameter_levels(parameter)) {
            tried->levels[i]++;
            for (int later = rank + 1; later < space->count; later++) {
                tried->levels[space->order[later]] = 0;
            }
            return true;
        }
    }
    return false;
}

bool tried_draw_new(Tried *tried, Rng *rng, double *config) {
    for (int draw = 0; draw < RANDOM_DRAWS; draw++) {
        space_sample(tried->space, rng, config);
        if (!tried_has(tried, config)) {
            return true;
        }
    }
    do {
        Rng same_draws = *rng; // so that the result does not depend on where the odometer stood
        read_odometer(tried, &same_draws, config);
        if (!tried_has(tried, config)) {
            return true;
        }
    } while (advance_odometer(tried, config));
    return false;
}
