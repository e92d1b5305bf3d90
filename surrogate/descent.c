#include "surrogate/descent.h"

#include <gsl/gsl_cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MEMORY = 10, MAX_BACKTRACKS = 8 };

struct Descent {
    DescentProblem problem;
    double value;
    int pair_count, small_steps;
    double *x, *gradient, *next, *next_gradient, *direction;
    double *moves, *changes; // rings of the last steps, and of the gradient's changes over them
};

static double dot(const Descent *descent, const double *a, const double *b) {
    return cblas_ddot(descent->problem.size, a, 1, b, 1);
}

static double clip(const DescentProblem *problem, int i, double value) {
    return fmin(fmax(value, problem->lower[i]), problem->upper[i]);
}

Descent *descent_start(const DescentProblem *problem, const double *start) {
    size_t size = problem->size;
    double *block = memory_new((5 + 2 * MEMORY) * size, sizeof(double));
    Descent descent = {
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
        descent.x[i] = clip(problem, i, start[i]);
    }
    descent.value = problem->function(problem->context, descent.x, descent.gradient);
    return memory_copy(&descent, 1, sizeof descent);
}

void descent_free(Descent *descent) {
    if (descent) {
        free(descent->x);
        free(descent);
    }
}

const double *descent_point(const Descent *descent) {
    return descent->x;
}

double descent_value(const Descent *descent) {
    return descent->value;
}

// Whether the gradient presses the coordinate against a bound.
static bool is_pinned(const Descent *descent, int i) {
    return descent->gradient[i] > 0 ? descent->x[i] <= descent->problem.lower[i]
                                    : descent->x[i] >= descent->problem.upper[i];
}

// The two-loop recursion, which multiplies the direction by the inverse Hessian's estimate.
static void apply_curvature(Descent *descent) {
    int size = descent->problem.size, newest = descent->pair_count - 1;
    int oldest = newest >= MEMORY ? newest - MEMORY + 1 : 0;
    double *direction = descent->direction;
    double shares[MEMORY] = {0}, curvatures[MEMORY] = {0};
    for (int pair = newest; pair >= oldest; pair--) {
        int slot = pair % MEMORY;
        const double *move = &descent->moves[slot * size], *change = &descent->changes[slot * size];
        curvatures[slot] = dot(descent, move, change);
        shares[slot] = dot(descent, move, direction) / curvatures[slot];
        cblas_daxpy(size, -shares[slot], change, 1, direction, 1);
    }
    const double *last = &descent->changes[newest % MEMORY * size];
    cblas_dscal(size, curvatures[newest % MEMORY] / dot(descent, last, last), direction, 1);
    for (int pair = oldest; pair <= newest; pair++) {
        int slot = pair % MEMORY;
        double back = dot(descent, &descent->changes[slot * size], direction) / curvatures[slot];
        cblas_daxpy(size, shares[slot] - back, &descent->moves[slot * size], 1, direction, 1);
    }
}

static bool choose_direction(Descent *descent) {
    int size = descent->problem.size;
    double steepest = 0;
    for (int i = 0; i < size; i++) {
        descent->direction[i] = is_pinned(descent, i) ? 0 : -descent->gradient[i];
        steepest = fmax(steepest, fabs(descent->direction[i]));
    }
    if (!(steepest > 1e-12)) {
        return false;
    }
    if (descent->pair_count == 0) {
        cblas_dscal(size, descent->problem.first_step / steepest, descent->direction, 1);
        return true;
    }
    apply_curvature(descent);
    for (int i = 0; i < size; i++) {
        descent->direction[i] = is_pinned(descent, i) ? 0 : descent->direction[i];
    }
    return true;
}

// Fills `next` and its gradient with a point that is enough lower, and returns its value; or NaN.
static double search_line(Descent *descent) {
    const DescentProblem *problem = &descent->problem;
    double length = 1;
    for (int attempt = 0; attempt < MAX_BACKTRACKS; attempt++) {
        double promised = 0;
        for (int i = 0; i < problem->size; i++) {
            descent->next[i] = clip(problem, i, descent->x[i] + length * descent->direction[i]);
            promised += (descent->next[i] - descent->x[i]) * descent->gradient[i];
        }
        if (!(promised < 0)) {
            length *= 0.2;
            continue;
        }
        double value = problem->function(problem->context, descent->next, descent->next_gradient);
        if (value <= descent->value + 1e-4 * promised) {
            return value;
        }
        double parabola = -promised / (2 * (value - descent->value - promised));
        length *= fmin(fmax(parabola, 0.1), 0.5);
    }
    return NAN;
}

static void remember_step(Descent *descent) {
    int size = descent->problem.size, slot = descent->pair_count % MEMORY;
    double curvature = 0;
    for (int i = 0; i < size; i++) {
        curvature +=
            (descent->next[i] - descent->x[i]) * (descent->next_gradient[i] - descent->gradient[i]);
    }
    if (!(curvature > 1e-14)) {
        descent->pair_count = 0;
        return;
    }
    for (int i = 0; i < size; i++) {
        double move = descent->next[i] - descent->x[i];
        descent->moves[slot * size + i] = move;
        descent->changes[slot * size + i] =
            move == 0 ? 0 : descent->next_gradient[i] - descent->gradient[i];
    }
    descent->pair_count++;
}

bool descent_step(Descent *descent) {
    if (descent->small_steps >= 2 || !isfinite(descent->value) || !choose_direction(descent)) {
        return false;
    }
    double value = search_line(descent);
    if (isnan(value)) {
        descent->small_steps += descent->pair_count > 0 ? 1 : 2;
        descent->pair_count = 0;
        return descent->small_steps < 2;
    }
    remember_step(descent);
    bool small = descent->value - value < descent->problem.tolerance;
    descent->small_steps = small ? descent->small_steps + 1 : 0;
    descent->value = value;
    memcpy(descent->x, descent->next, descent->problem.size * sizeof(double));
    memcpy(descent->gradient, descent->next_gradient, descent->problem.size * sizeof(double));
    return descent->small_steps < 2;
}

void descent_run(const DescentProblem *problem, int steps, double *x) {
    Descent *descent = descent_start(problem, x);
    while (steps > 0 && descent_step(descent)) {
        steps--;
    }
    memcpy(x, descent->x, problem->size * sizeof(double));
    descent_free(descent);
}
