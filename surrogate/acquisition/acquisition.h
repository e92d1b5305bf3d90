// The worth of trying a point: the logarithm of its expected improvement times its chances of
// meeting each constraint and of not failing, over its cost. Running trials are taken to turn out
// as predicted.
#pragma once

#include "surrogate/acquisition/front.h"

typedef struct Acquisition Acquisition;

// Takes over the regressors, and borrows the working set.
ALLOCATES Acquisition *acquisition_create(const SurrogateSet *surrogates);
void acquisition_free(Acquisition *acquisition);

// Takes one more point to be running.
void acquisition_add_pending(Acquisition *acquisition, const double *point);

void acquisition_score(Acquisition *acquisition, const double *points, int count, double *scores);

bool acquisition_is_smooth(const Acquisition *acquisition);
// Only if it is smooth. Returns the score.
double acquisition_differentiate(Acquisition *acquisition, const double *point, double *gradient);

// As from front_predicted_best, and owned by the acquisition. There may be none.
const int *acquisition_predicted_best(const Acquisition *acquisition, int *count);
