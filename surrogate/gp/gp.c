#include "surrogate/gp/gp.h"

#include "surrogate/gp/posterior.h"

#include <gsl/gsl_cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH = 64, SCRATCH_ROWS = BATCH + KERNEL_ROW_ARRAYS };

// Shares of the signal's variance.
static const double least_variance = 1e-14, fantasized_noise = 1e-11;

typedef struct {
    Regressor regressor;
    Posterior posterior; // its kernel and factor grow by the fantasized points
    int observed;
    int factor_room; // the rows and columns that the factor has room for
    double *scratch; // SCRATCH_ROWS of the kernel's count
} Gp;

static KernelRow evaluate_row(const Gp *gp, const double *point, int count, double *values) {
    const Kernel *kernel = &gp->posterior.kernel;
    KernelRow row = kernel_row(&gp->scratch[BATCH * kernel->count], count);
    row.values = values;
    kernel_evaluate(kernel, point, row);
    return row;
}

static double predict_mean(const Gp *gp, const double *correlations) {
    return gp->posterior.mean + cblas_ddot(gp->observed, correlations, 1, gp->posterior.weights, 1);
}

// From a point's correlations divided by the factor.
static double unexplained_share(const double *whitened, int count) {
    return fmax(1 - cblas_ddot(count, whitened, 1, whitened, 1), least_variance);
}

static void divide_by_factor(const Gp *gp, enum CBLAS_TRANSPOSE transpose, int count, double *x) {
    cblas_dtrsv(CblasRowMajor, CblasLower, transpose, CblasNonUnit, count, gp->posterior.factor,
                gp->factor_room, x, 1);
}

static void gp_predict(Regressor *self, const double *points, int count, Prediction *predictions) {
    Gp *gp = (Gp *)self;
    int size = gp->posterior.kernel.count, dimension = gp->posterior.kernel.space->count;
    for (int first = 0; first < count; first += BATCH) {
        int batch = count - first < BATCH ? count - first : BATCH;
        for (int i = 0; i < batch; i++) {
            evaluate_row(gp, &points[(first + i) * dimension], size, &gp->scratch[i * size]);
            predictions[first + i].mean = predict_mean(gp, &gp->scratch[i * size]);
        }
        // The routine for many points first copies the whole factor.
        if (batch == 1) {
            divide_by_factor(gp, CblasNoTrans, size, gp->scratch);
        } else {
            cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, batch,
                        size, 1, gp->posterior.factor, gp->factor_room, gp->scratch, size);
        }
        for (int i = 0; i < batch; i++) {
            predictions[first + i].deviation =
                sqrt(gp->posterior.variance * unexplained_share(&gp->scratch[i * size], size));
        }
    }
}

static Prediction gp_differentiate(Regressor *self, const double *point, Prediction *gradient) {
    Gp *gp = (Gp *)self;
    const Posterior *posterior = &gp->posterior;
    const Kernel *kernel = &posterior->kernel;
    double *influence = gp->scratch;
    KernelRow row = evaluate_row(gp, point, kernel->count, influence), observed = row;
    observed.count = gp->observed;
    Prediction prediction = {.mean = predict_mean(gp, row.values)};
    divide_by_factor(gp, CblasNoTrans, row.count, influence);
    prediction.deviation = sqrt(posterior->variance * unexplained_share(influence, row.count));
    divide_by_factor(gp, CblasTrans, row.count, influence);
    for (int i = 0; i < kernel->space->count; i++) {
        gradient[i].mean = kernel_point_derivative(kernel, point, observed, posterior->weights, i);
        gradient[i].deviation = -posterior->variance / prediction.deviation *
                                kernel_point_derivative(kernel, point, row, influence, i);
    }
    return prediction;
}

// With room to spare, since a batch adds its proposals one at a time.
static void reserve_factor(Gp *gp, int size) {
    enum { SPARE_ROWS = 32 };
    if (size <= gp->factor_room) {
        return;
    }
    size_t room = size + SPARE_ROWS;
    Posterior *posterior = &gp->posterior;
    double *factor = memory_new(room * room, sizeof(double));
    for (int row = 0; row < posterior->kernel.count; row++) {
        memcpy(&factor[row * room], &posterior->factor[row * gp->factor_room],
               (row + 1) * sizeof(double));
    }
    free(posterior->factor);
    posterior->factor = factor;
    gp->factor_room = (int)room;
}

// Observing the mean itself leaves the weights as they are, so only the factor gains rows.
static void gp_fantasize(Regressor *self, const double *points, int count) {
    Gp *gp = (Gp *)self;
    Posterior *posterior = &gp->posterior;
    int before = posterior->kernel.count, size = before + count;
    reserve_factor(gp, size);
    kernel_add_points(&posterior->kernel, points, count);
    gp->scratch = memory_resize(gp->scratch, (size_t)SCRATCH_ROWS * size, sizeof(double));
    for (int row = before; row < size; row++) {
        double *values = &posterior->factor[row * gp->factor_room];
        evaluate_row(gp, &points[(row - before) * posterior->kernel.space->count], row, values);
        divide_by_factor(gp, CblasNoTrans, row, values);
        values[row] = sqrt(unexplained_share(values, row) + fantasized_noise);
    }
}

static void gp_free(Regressor *self) {
    Gp *gp = (Gp *)self;
    posterior_free(&gp->posterior);
    free(gp->scratch);
    free(self->fitted);
    free(gp);
}

Regressor *gp_create(const Observations *observations, const Hypers *hypers) {
    int count = observations->count;
    Gp *gp = memory_new(1, sizeof *gp);
    Posterior *posterior = &gp->posterior;
    posterior_init(posterior, observations);
    Hypers used = *hypers;
    while (!posterior_solve(posterior, observations, used.values)) {
        used.values[HYPER_NOISE] += 2;
    }
    gp->observed = gp->factor_room = count;
    gp->scratch = memory_new((size_t)SCRATCH_ROWS * count, sizeof(double));
    gp->regressor = (Regressor){
        .warp = posterior->warp,
        .fitted = memory_new(count, sizeof(double)),
        .noise = sqrt(posterior->variance * exp(used.values[HYPER_NOISE])),
        .predict = gp_predict,
        .differentiate = gp_differentiate,
        .fantasize = gp_fantasize,
        .free = gp_free,
    };
    for (int row = 0; row < count; row++) {
        gp->regressor.fitted[row] =
            posterior->targets[row] - posterior->noises[row] * posterior->weights[row];
    }
    return &gp->regressor;
}
