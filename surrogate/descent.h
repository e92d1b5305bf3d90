// Minimises a smooth function inside a box, by projected L-BFGS, one step at a time.
#pragma once

#include "common/base/memory.h"

#include <stdbool.h>

// Returns the value at `x` and fills the gradient. Infinity marks a point to step back from.
typedef double (*DescentFunction)(void *context, const double *x, double *gradient);

typedef struct {
    DescentFunction function;
    void *context;
    int size;
    const double *lower, *upper; // borrowed
    double first_step;           // the most that the first step moves a coordinate
    double tolerance;            // it ends once two steps in a row gain less
} DescentProblem;

typedef struct Descent Descent;

ALLOCATES Descent *descent_start(const DescentProblem *problem, const double *start);
void descent_free(Descent *descent);

// False once it has converged.
bool descent_step(Descent *descent);
// The best point so far.
const double *descent_point(const Descent *descent);
double descent_value(const Descent *descent);

// Takes at most `steps` steps from `x`, and leaves the result there.
void descent_run(const DescentProblem *problem, int steps, double *x);
