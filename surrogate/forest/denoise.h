// Takes the luck out of noisy values for a forest, whose leaves would each keep one trial's luck.
#pragma once

#include "surrogate/regressor.h"

// Estimates the noise from good trials that nearly repeat each other, and moves each good value
// towards its neighbours' as far as that noise explains their difference. Returns its standard
// deviation: 0 if there are too few near repeats to tell.
double denoise(const Observations *observations, double *values);
