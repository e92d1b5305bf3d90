#include "surrogate/lbfgs.h"

#include <gsl/gsl_cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MEMORY = 10, MAX_BACKTRACKS = 8 };

struct Lbfgs {
    LbfgsProblem problem;
    double value;
    int pair_count, small_steps;
    double *x, *gradient, *next, *next_gradient, *direction;
    double *moves, *changes; // rings of the last steps, and of the gradient's changes over them
};

static double dot(const Lbfgs *lbfgs, const double *a, const double *b) {
    return cblas_ddot(lbfgs->problem.size, a, 1, b, 1);
}

static double clip(const LbfgsProblem *problem, int i, double value) {
    return fmin(fmax(value, problem->lower[i]), problem->upper[i]);
}

Lbfgs *lbfgs_start(const LbfgsProblem *problem, const double *start) {
    size_t size = problem->size;
    double *block = memory_new((5 + 2 * MEMORY) * size, sizeof(double));
    Lbfgs lbfgs = {
        .problem = *problem,
        .x = block,
        .gradient = block + size,
        .next = block + 2 * size,
        .next_gradient = block + 3 * size,
        .direction = block + 4 * size,
        .moves = block + 5 * size,
        .changes = block + (5 + MEMORY) * size,
    };
    for (int i = 0; i < problem->size; i++) {
        lbfgs.x[i] = clip(problem, i, start[i]);
    }
    lbfgs.value = problem->function(problem->context, lbfgs.x, lbfgs.gradient);
    return memory_copy(&lbfgs, 1, sizeof lbfgs);
}

void lbfgs_free(Lbfgs *lbfgs) {
    if (lbfgs) {
        free(lbfgs->x);
        free(lbfgs);
    }
}

const double *lbfgs_point(const Lbfgs *lbfgs) {
    return lbfgs->x;
}

double lbfgs_value(const Lbfgs *lbfgs) {
    return lbfgs->value;
}

// Whether the gradient presses the coordinate against a bound.
static bool is_pinned(const Lbfgs *lbfgs, int i) {
    return lbfgs->gradient[i] > 0 ? lbfgs->x[i] <= lbfgs->problem.lower[i]
                                  : lbfgs->x[i] >= lbfgs->problem.upper[i];
}

// The two-loop recursion, which multiplies the direction by the inverse Hessian's estimate.
static void apply_curvature(Lbfgs *lbfgs) {
    int size = lbfgs->problem.size, newest = lbfgs->pair_count - 1;
    int oldest = newest >= MEMORY ? newest - MEMORY + 1 : 0;
    double *direction = lbfgs->direction;
    double shares[MEMORY] = {0}, curvatures[MEMORY] = {0};
    for (int pair = newest; pair >= oldest; pair--) {
        int slot = pair % MEMORY;
        const double *move = &lbfgs->moves[slot * size], *change = &lbfgs->changes[slot * size];
        curvatures[slot] = dot(lbfgs, move, change);
        shares[slot] = dot(lbfgs, move, direction) / curvatures[slot];
        cblas_daxpy(size, -shares[slot], change, 1, direction, 1);
    }
    const double *last = &lbfgs->changes[newest % MEMORY * size];
    cblas_dscal(size, curvatures[newest % MEMORY] / dot(lbfgs, last, last), direction, 1);
    for (int pair = oldest; pair <= newest; pair++) {
        int slot = pair % MEMORY;
        double back = dot(lbfgs, &lbfgs->changes[slot * size], direction) / curvatures[slot];
        cblas_daxpy(size, shares[slot] - back, &lbfgs->moves[slot * size], 1, direction, 1);
    }
}

static bool choose_direction(Lbfgs *lbfgs) {
    int size = lbfgs->problem.size;
    double steepest = 0;
    for (int i = 0; i < size; i++) {
        lbfgs->direction[i] = is_pinned(lbfgs, i) ? 0 : -lbfgs->gradient[i];
        steepest = fmax(steepest, fabs(lbfgs->direction[i]));
    }
    if (!(steepest > 1e-12)) {
        return false;
    }
    if (lbfgs->pair_count == 0) {
        cblas_dscal(size, lbfgs->problem.first_step / steepest, lbfgs->direction, 1);
        return true;
    }
    apply_curvature(lbfgs);
    for (int i = 0; i < size; i++) {
        lbfgs->direction[i] = is_pinned(lbfgs, i) ? 0 : lbfgs->direction[i];
    }
    return true;
}

// Fills `next` and its gradient with a point that is enough lower, and returns its value; or NaN.
static double search_line(Lbfgs *lbfgs) {
    const LbfgsProblem *problem = &lbfgs->problem;
    double length = 1;
    for (int attempt = 0; attempt < MAX_BACKTRACKS; attempt++) {
        double promised = 0;
        for (int i = 0; i < problem->size; i++) {
            lbfgs->next[i] = clip(problem, i, lbfgs->x[i] + length * lbfgs->direction[i]);
            promised += (lbfgs->next[i] - lbfgs->x[i]) * lbfgs->gradient[i];
        }
        if (!(promised < 0)) {
            length *= 0.2;
            continue;
        }
        double value = problem->function(problem->context, lbfgs->next, lbfgs->next_gradient);
        if (value <= lbfgs->value + 1e-4 * promised) {
            return value;
        }
        double parabola = -promised / (2 * (value - lbfgs->value - promised));
        length *= fmin(fmax(parabola, 0.1), 0.5);
    }
    return NAN;
}

static void remember_step(Lbfgs *lbfgs) {
    int size = lbfgs->problem.size, slot = lbfgs->pair_count % MEMORY;
    double curvature = 0;
    for (int i = 0; i < size; i++) {
        curvature +=
            (lbfgs->next[i] - lbfgs->x[i]) * (lbfgs->next_gradient[i] - lbfgs->gradient[i]);
    }
    if (!(curvature > 1e-14)) {
        lbfgs->pair_count = 0;
        return;
    }
    for (int i = 0; i < size; i++) {
        double move = lbfgs->next[i] - lbfgs->x[i];
        lbfgs->moves[slot * size + i] = move;
        lbfgs->changes[slot * size + i] =
            move == 0 ? 0 : lbfgs->next_gradient[i] - lbfgs->gradient[i];
    }
    lbfgs->pair_count++;
}

bool lbfgs_step(Lbfgs *lbfgs) {
    if (lbfgs->small_steps >= 2 || !isfinite(lbfgs->value) || !choose_direction(lbfgs)) {
        return false;
    }
    double value = search_line(lbfgs);
    if (isnan(value)) {
        lbfgs->small_steps += lbfgs->pair_count > 0 ? 1 : 2;
        lbfgs->pair_count = 0;
        return lbfgs->small_steps < 2;
    }
    remember_step(lbfgs);
    bool small = lbfgs->value - value < lbfgs->problem.tolerance;
    lbfgs->small_steps = small ? lbfgs->small_steps + 1 : 0;
    lbfgs->value = value;
    memcpy(lbfgs->x, lbfgs->next, lbfgs->problem.size * sizeof(double));
    memcpy(lbfgs->gradient, lbfgs->next_gradient, lbfgs->problem.size * sizeof(double));
    return lbfgs->small_steps < 2;
}

void lbfgs_run(const LbfgsProblem *problem, int steps, double *x) {
    Lbfgs *lbfgs = lbfgs_start(problem, x);
    while (steps > 0 && lbfgs_step(lbfgs)) {
        steps--;
    }
    memcpy(x, lbfgs->x, problem->size * sizeof(double));
    lbfgs_free(lbfgs);
}
