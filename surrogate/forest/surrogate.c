// Forests as the surrogate of Bayesian optimisation. They keep nothing between proposals.
#include "surrogate/sampler/surrogate.h"

#include "surrogate/forest/forest.h"

#include <stdlib.h>

typedef struct {
    Surrogate surrogate;
    Archive *archive;
} ForestSurrogate;

static bool update(Surrogate *self, const History *history, int rows, int steps) {
    (void)rows;
    (void)steps;
    archive_update(((ForestSurrogate *)self)->archive, history, history->finished_count);
    return false;
}

static Regressor *fit(const Surrogate *self, const FitRequest *request) {
    // A front is long, and a trend finds all of it at once; a lone optimum is only blurred by a
    // trend.
    bool extrapolate = ((const ForestSurrogate *)self)->archive->goals->objective_count > 1;
    return forest_regressor_create(request->observations, request->trees, extrapolate,
                                   request->rng);
}

static void read_gains(const Surrogate *self, double *gains) {
    for (int i = 0; i < ((const ForestSurrogate *)self)->archive->space->count; i++) {
        gains[i] = 1;
    }
}

static void free_surrogate(Surrogate *self) {
    free(self);
}

Surrogate *forest_surrogate_create(Archive *archive) {
    ForestSurrogate *forest = memory_new(1, sizeof *forest);
    *forest = (ForestSurrogate){{true, update, fit, read_gains, free_surrogate, NULL}, archive};
    return &forest->surrogate;
}
