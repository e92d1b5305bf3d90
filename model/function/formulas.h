// Standard functions for testing optimisers. All are to be minimised.
#pragma once

typedef struct {
    int min_inputs, max_inputs;
    // With two objectives, f1 is x1 and this gives f2.
    double (*evaluate)(const double *x, int count);
    int objective_count;
} Formula;

// NULL-terminated.
extern const char *const formula_names[];
// By position in formula_names.
extern const Formula formulas[];

// Also what the cost of a proposal is measured on.
double formula_hartmann6(const double *x, int count);
