// Geometry of points whose every coordinate is to be minimised. Points are rows of `dimension`
// doubles.
#pragma once

#include <stdbool.h>

// Bits: the first point is lower in some coordinate, and higher in some.
typedef enum { PARETO_EQUAL, PARETO_BETTER, PARETO_WORSE, PARETO_TRADE_OFF } ParetoRelation;

// PARETO_BETTER if `a` dominates `b`.
static inline ParetoRelation pareto_compare(const double *a, const double *b, int dimension) {
    int relation = PARETO_EQUAL;
    for (int i = 0; i < dimension && relation != PARETO_TRADE_OFF; i++) {
        relation |= (a[i] < b[i] ? PARETO_BETTER : 0) | (a[i] > b[i] ? PARETO_WORSE : 0);
    }
    return (ParetoRelation)relation;
}

// Whether `a` dominates or equals `b`.
static inline bool pareto_covers(const double *a, const double *b, int dimension) {
    return !(pareto_compare(a, b, dimension) & PARETO_WORSE);
}

// Adds a point to a front that has room for it, unless the front covers it, and drops the points
// that it covers. Returns the new count.
int pareto_insert(double *front, int count, const double *point, int dimension);

// Fills `chosen` with the positions of `wanted` points, no more than there are: the lowest along
// each axis, then always the one farthest from those before it.
void pareto_choose_spread(const double *points, int count, int dimension, int wanted, int *chosen);

// The volume below `reference` that the points cover. Exact, and slow for hundreds of points in
// more than four dimensions.
double pareto_hypervolume(const double *points, int count, int dimension, const double *reference);

// Disjoint boxes, as rows of lower and of upper corners. Lower corners may be at minus infinity.
typedef struct {
    double *lower, *upper;
    int count;
} Boxes;

// The region below `reference` that no point covers.
Boxes pareto_uncovered(const double *points, int count, int dimension, const double *reference);
void boxes_free(Boxes *boxes);
