#include "surrogate/sampler/seen_set.h"

#include "common/base/hash.h"
#include "common/experiment/rules.h"

#include <math.h>
#include <stdlib.h>

enum { RANDOM_DRAWS = 64, MAX_CURSOR_STEPS = 2000000 };

struct SeenSet {
    const Space *space;
    uint64_t *slots; // fingerprints, by open addressing; 0 where empty
    size_t capacity; // a power of two
    int read;        // trials of the history
    // A cursor over the discrete parameters: every configuration before it has been started.
    double levels[SPACE_MAX_PARAMETERS];
};

SeenSet *seen_set_create(const Space *space) {
    SeenSet *seen = memory_new(1, sizeof *seen);
    seen->space = space;
    seen->capacity = 64;
    seen->slots = memory_new(seen->capacity, sizeof(uint64_t));
    return seen;
}

void seen_set_free(SeenSet *seen) {
    if (seen) {
        free(seen->slots);
        free(seen);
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

static uint64_t *find_slot(const SeenSet *seen, uint64_t key) {
    size_t slot = (key >> 1) & (seen->capacity - 1);
    while (seen->slots[slot] && seen->slots[slot] != key) {
        slot = (slot + 1) & (seen->capacity - 1);
    }
    return &seen->slots[slot];
}

static void grow(SeenSet *seen) {
    uint64_t *old = seen->slots;
    size_t old_capacity = seen->capacity;
    seen->capacity *= 2;
    seen->slots = memory_new(seen->capacity, sizeof(uint64_t));
    for (size_t slot = 0; slot < old_capacity; slot++) {
        if (old[slot]) {
            *find_slot(seen, old[slot]) = old[slot];
        }
    }
    free(old);
}

void seen_set_update(SeenSet *seen, const History *history) {
    for (; seen->read < history->count; seen->read++) {
        if (2 * (size_t)seen->read >= seen->capacity) {
            grow(seen);
        }
        uint64_t key = fingerprint(seen->space, history->trials[seen->read].config);
        *find_slot(seen, key) = key;
    }
}

bool seen_set_has(const SeenSet *seen, const double *config) {
    return *find_slot(seen, fingerprint(seen->space, config)) != 0 ||
           rules_broken(seen->space, config);
}

static void read_cursor(const SeenSet *seen, Rng *rng, double *config) {
    const Space *space = seen->space;
    for (int rank = 0; rank < space->count; rank++) {
        int i = space->order[rank];
        const Parameter *parameter = &space->parameters[i];
        double unit =
            parameter->step > 0
                ? parameter_to_unit(parameter, parameter_level(parameter, seen->levels[i]))
                : rng_uniform(rng);
        config[i] = space_is_active(space, config, i) ? parameter_from_unit(parameter, unit) : NAN;
    }
}

// Moves past `config`, the cursor's reading. False at the end.
static bool advance_cursor(SeenSet *seen, const double *config) {
    const Space *space = seen->space;
    for (int rank = space->count - 1; rank >= 0; rank--) {
        int i = space->order[rank];
        const Parameter *parameter = &space->parameters[i];
        if (!isnan(config[i]) && parameter->step > 0 &&
            seen->levels[i] + 1 < parameter_levels(parameter)) {
            seen->levels[i]++;
            for (int later = rank + 1; later < space->count; later++) {
                seen->levels[space->order[later]] = 0;
            }
            return true;
        }
    }
    return false;
}

bool seen_set_draw_new(SeenSet *seen, Rng *rng, double *config) {
    for (int draw = 0; draw < RANDOM_DRAWS; draw++) {
        space_sample(seen->space, rng, config);
        if (!seen_set_has(seen, config)) {
            return true;
        }
    }
    // Rules may leave a few configurations of a space that is too large to go through.
    int steps_left = MAX_CURSOR_STEPS;
    do {
        Rng same_draws = *rng; // so that the result does not depend on where the cursor stood
        read_cursor(seen, &same_draws, config);
        if (!seen_set_has(seen, config)) {
            return true;
        }
    } while ((!seen->space->rules || steps_left-- > 0) && advance_cursor(seen, config));
    return false;
}
