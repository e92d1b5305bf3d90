// What a trial is expected to gain, given normal predictions of its metrics. Results are
// logarithms, which keep a usable gradient where the gain itself is vanishingly small.
#pragma once

#include "common/base/memory.h"
#include "surrogate/regressor.h"

enum { IMPROVEMENT_MAX_OBJECTIVES = 4 };

// Expected hypervolume improvement, which for one objective is expected improvement.
typedef struct Improvement Improvement;

// `front` and `reference` are on the warped scales of `warps`, one for each objective; volume is
// measured without their bends.
ALLOCATES Improvement *improvement_create(const double *front, int count, int objectives,
                                          const double *reference, const Warp *warps);
void improvement_free(Improvement *improvement);

// From one prediction for each objective. Fills in the derivatives by each mean and deviation.
double improvement_log(Improvement *improvement, const Prediction *predictions,
                       Prediction *derivatives);

// The chance of a value between two bounds, either of which may be infinite.
double chance_log(Prediction prediction, double lower, double upper, Prediction *derivatives);
