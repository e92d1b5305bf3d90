// Estimates what pruned trials would have reached. A value from an early step is not comparable
// with final ones: a parameter that only slows the start would seem to matter most.
#pragma once

#include "master/results/trial_set.h"

typedef struct {
    const TrialRecord *trial; // complete or pruned
    const float *features;    // its parameters, in the unit cube
    double value;             // of the objective
} EstimateRow;

// The rows are in the order of their trials. To each pruned one's value it adds the change that
// complete trials show from that step on, regressed on those parameters that predict it under
// cross-validation. The value becomes NaN where no complete trial has the step.
void final_estimate(const TrialSet *set, int objective, EstimateRow *rows, int count);
