#include "model/function/formulas.h"

#include "common/experiment/space.h"

#include <math.h>

static double square(double x) {
    return x * x;
}

static double branin(const double *x, int count) {
    (void)count;
    return square(x[1] - 5.1 / square(2 * M_PI) * square(x[0]) + 5 / M_PI * x[0] - 6) +
           10 * (1 - 1 / (8 * M_PI)) * cos(x[0]) + 10;
}

double formula_hartmann6(const double *x, int count) {
    static const struct {
        double depth, steepness[6], centre[6];
    } wells[] = {
        {1.0, {10, 3, 17, 3.5, 1.7, 8}, {0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886}},
        {1.2, {0.05, 10, 17, 0.1, 8, 14}, {0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991}},
        {3.0, {3, 3.5, 1.7, 10, 17, 8}, {0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.6650}},
        {3.2, {17, 8, 0.05, 10, 0.1, 14}, {0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381}},
    };
    double total = 0;
    for (int well = 0; well < COUNT_OF(wells); well++) {
        double distance = 0;
        for (int i = 0; i < count; i++) {
            distance += wells[well].steepness[i] * square(x[i] - wells[well].centre[i]);
        }
        total -= wells[well].depth * exp(-distance);
    }
    return total;
}

static double sphere(const double *x, int count) {
    double total = 0;
    for (int i = 0; i < count; i++) {
        total += square(x[i]);
    }
    return total;
}

static double ripple(const double *x, int count) {
    double total = 0;
    for (int i = 0; i < count; i++) {
        total += cos(2 * M_PI * x[i]);
    }
    return total;
}

static double ackley(const double *x, int count) {
    return 20 - 20 * exp(-0.2 * sqrt(sphere(x, count) / count)) + M_E -
           exp(ripple(x, count) / count);
}

static double rastrigin(const double *x, int count) {
    return sphere(x, count) + 10 * (count - ripple(x, count));
}

static double rosenbrock(const double *x, int count) {
    double total = 0;
    for (int i = 1; i < count; i++) {
        total += 100 * square(x[i] - square(x[i - 1])) + square(1 - x[i - 1]);
    }
    return total;
}

static double levy(const double *x, int count) {
    double total = square(sin(M_PI * (x[0] + 3) / 4));
    for (int i = 0; i < count; i++) {
        double w = (x[i] + 3) / 4;
        double wave = i < count - 1 ? 10 * square(sin(M_PI * w + 1)) : square(sin(2 * M_PI * w));
        total += square(w - 1) * (1 + wave);
    }
    return total;
}

static double styblinski_tang(const double *x, int count) {
    double total = 0;
    for (int i = 0; i < count; i++) {
        total += (square(square(x[i])) - 16 * square(x[i]) + 5 * x[i]) / 2;
    }
    return total;
}

// 1 on the Pareto front, and more away from it.
static double zdt_distance(const double *x, int count) {
    double total = 0;
    for (int i = 1; i < count; i++) {
        total += x[i];
    }
    return 1 + 9 * total / (count - 1);
}

static double zdt1(const double *x, int count) {
    double distance = zdt_distance(x, count);
    return distance * (1 - sqrt(x[0] / distance));
}

static double zdt2(const double *x, int count) {
    double distance = zdt_distance(x, count);
    return distance * (1 - square(x[0] / distance));
}

static double zdt3(const double *x, int count) {
    return zdt1(x, count) - x[0] * sin(10 * M_PI * x[0]);
}

const char *const formula_names[] = {
    "branin", "hartmann6",       "sphere", "ackley", "rastrigin", "rosenbrock",
    "levy",   "styblinski_tang", "zdt1",   "zdt2",   "zdt3",      NULL,
};

enum { ANY = SPACE_MAX_PARAMETERS };

const Formula formulas[] = {
    {2, 2, branin, 1},      {6, 6, formula_hartmann6, 1},
    {1, ANY, sphere, 1},    {1, ANY, ackley, 1},
    {1, ANY, rastrigin, 1}, {2, ANY, rosenbrock, 1},
    {1, ANY, levy, 1},      {1, ANY, styblinski_tang, 1},
    {2, ANY, zdt1, 2},      {2, ANY, zdt2, 2},
    {2, ANY, zdt3, 2},
};

_Static_assert(COUNT_OF(formulas) + 1 == COUNT_OF(formula_names), "one name for each formula");
