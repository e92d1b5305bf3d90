// Predicts where a learning curve ends from where it stands at one rung. It is a small Gaussian
// process of the change that is still to come: linear in the curve's level, slope and remaining
// length, and smooth in the configuration, so that it learns which configurations start slowly.
#pragma once

#include "surrogate/regressor.h"

enum { RUNG_MODEL_MAX_ROWS = 48 };

enum { CURVE_LEVEL, CURVE_SLOPE, CURVE_REMAINDER, CURVE_FEATURES };

// A trial as it stood at the rung.
typedef struct {
    const double *point;
    double features[CURVE_FEATURES]; // the remainder is the logarithm of the last step over this
    Prediction final;                // for a trial that is learned from; exact if it is complete
} RungRow;

typedef struct RungModel RungModel;

// Learns from the first `known` rows, from 1 to RUNG_MODEL_MAX_ROWS of them. The others only show
// how widely the features range. `spread` is the standard deviation of final values, and
// `step` the rung's.
ALLOCATES RungModel *rung_model_fit(const Space *space, const RungRow *rows, int known, int count,
                                    double spread, double step);
void rung_model_free(RungModel *model);

Prediction rung_model_predict(const RungModel *model, const RungRow *row);
// Whether the level at this rung has been seen to go with the final value.
bool rung_model_is_informative(const RungModel *model);
