// Gaussian processes as the surrogate of Bayesian optimisation.
#include "surrogate/sampler/surrogate.h"

#include "surrogate/gp/gp.h"
#include "surrogate/gp/refit.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    Surrogate surrogate;
    const Archive *archive;
    RefitSchedule *refit;
} GpSurrogate;

static bool update(Surrogate *self, const History *history, int rows, int steps) {
    RefitSchedule *refit = ((GpSurrogate *)self)->refit;
    if (steps == UNTIL_CONVERGED) {
        refit_update_exactly(refit, history, rows);
        return true;
    }
    return refit_update_briefly(refit, history, rows, steps);
}

static void work_ahead(Surrogate *self, int steps) {
    refit_work_ahead(((GpSurrogate *)self)->refit, steps);
}

static Regressor *fit(const Surrogate *self, const FitRequest *request) {
    Hypers hypers = *refit_hypers(((const GpSurrogate *)self)->refit, request->target);
    if (request->refit_steps != NO_REFIT) {
        GpFit *local = gp_fit_start(request->observations, &hypers);
        gp_fit_advance(local, request->refit_steps);
        gp_fit_free(local);
    }
    return gp_create(request->observations, &hypers);
}

// From the shortest length scale that any objective has along each parameter.
static void read_gains(const Surrogate *self, double *gains) {
    const GpSurrogate *gp = (const GpSurrogate *)self;
    int dimension = gp->archive->space->count;
    double mean = 0;
    for (int i = 0; i < dimension; i++) {
        gains[i] = -INFINITY;
        for (int target = 0; target < targets_objective_count(gp->archive->goals); target++) {
            gains[i] =
                fmax(gains[i], -2 * refit_hypers(gp->refit, target)->values[HYPER_LENGTHS + i]);
        }
        mean += gains[i] / dimension;
    }
    for (int i = 0; i < dimension; i++) {
        gains[i] = exp(gains[i] - mean);
    }
}

static void free_surrogate(Surrogate *self) {
    refit_free(((GpSurrogate *)self)->refit);
    free(self);
}

Surrogate *gp_surrogate_create(Archive *archive) {
    GpSurrogate *gp = memory_new(1, sizeof *gp);
    *gp = (GpSurrogate){{true, update, fit, read_gains, free_surrogate, work_ahead},
                        archive,
                        refit_create(archive)};
    return &gp->surrogate;
}
