// GNNExplainer's optimisation (Ying et al., 2019): soft masks that keep a verdict while keeping as
// little of the run as they can.
#pragma once

#include "model/workflow/detector/detector.h"

typedef struct {
    int workflow;
    const float *inputs;  // as from scaler_apply_to_jobs
    const float *usual;   // the same shape: what a masked input fades to
    const float *oddness; // [job][quantity]: 0 keeps a quantity out of the mask, and as usual
    const int *labels;    // the verdicts to keep, as in GcnProbe
    const bool *in_scope; // [job]; the other jobs are as usual, and their edges stay
} MaskProblem;

// The probability of the labels, or the geometric mean of several.
typedef struct {
    double unmasked; // from all the features that are in scope
    double masked;   // from those that the mask keeps
} Fidelity;

// Fills `features`, [job][quantity], and `edges` with values from 0 to 1.
Fidelity masks_learn(Detector *detector, const MaskProblem *problem, float *features, float *edges);
