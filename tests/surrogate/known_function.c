#include "tests/surrogate/known_function.h"

#include <math.h>

Experiment *sample_experiment(void) {
    return test_experiment("{'space': {'a': {'type': 'float', 'low': 0, 'high': 1},"
                           " 'b': {'type': 'float', 'low': 1, 'high': 100, 'log': true},"
                           " 'c': {'type': 'int', 'low': 1, 'high': 20},"
                           " 'd': {'type': 'categorical', 'values': ['x', 'y', 'z']}}}",
                           NULL);
}

double sample_function(const double *point) {
    return sin(5 * point[0] + point[1]) + point[1] * point[1] + (fabs(point[3] - 0.5) < 0.1) * 0.5;
}

Observations sample_observations(const Space *space, int count, double noise, uint64_t seed) {
    Observations observations = {
        .space = space,
        .count = count,
        .points = memory_new((size_t)count * SAMPLE_DIMENSION, sizeof(double)),
        .values = memory_new(count, sizeof(double)),
        .censoring = memory_new(count, sizeof(double)),
        .doubts = memory_new(count, sizeof(double)),
    };
    Rng rng = rng_make(seed, 0);
    for (int row = 0; row < count; row++) {
        double config[SAMPLE_DIMENSION], *point = &observations.points[row * SAMPLE_DIMENSION];
        space_sample(space, &rng, config);
        point_from_config(space, config, point);
        observations.values[row] = sample_function(point) + noise * rng_normal(&rng);
    }
    return observations;
}
