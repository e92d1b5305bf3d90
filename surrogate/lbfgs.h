// Minimises a smooth function inside a box, by projected L-BFGS, one step at a time.
#pragma once

#include "common/base/memory.h"

#include <stdbool.h>

// Returns the value at `x` and fills the gradient. Infinity marks a point to step back from.
typedef double (*LbfgsFunction)(void *context, const double *x, double *gradient);

typedef struct {
    LbfgsFunction function;
    void *context;
    int size;
    const double *lower, *upper; // borrowed
    double first_step;           // the most that the first step moves a coordinate
    double tolerance;            // it ends once two steps in a row gain less
} LbfgsProblem;

typedef struct Lbfgs Lbfgs;

ALLOCATES Lbfgs *lbfgs_start(const LbfgsProblem *problem, const double *start);
void lbfgs_free(Lbfgs *lbfgs);

// False once it has converged.
bool lbfgs_step(Lbfgs *lbfgs);
// The best point so far.
const double *lbfgs_point(const Lbfgs *lbfgs);
double lbfgs_value(const Lbfgs *lbfgs);

// Takes at most `steps` steps from `x`, and leaves the result there.
void lbfgs_run(const LbfgsProblem *problem, int steps, double *x);
