// Learns from complete trials at which step a trial will end. That is the same step for all, or
// follows a parameter such as `epochs`, or is the program's own choice.
#pragma once

#include "common/experiment/space.h"
#include "common/experiment/trial.h"

enum { HORIZON_ENDS_KEPT = 32 };

// The line from a parameter's value to the last step, while all complete trials lie on it.
typedef struct {
    double value, end; // of the first trial
    double slope;      // NaN until a second value is seen
    bool refuted;
} HorizonLine;

// Start from {space}.
typedef struct {
    const Space *space;
    int learned;
    double ends[HORIZON_ENDS_KEPT]; // a ring of the latest
    double typical_end;
    HorizonLine lines[SPACE_MAX_PARAMETERS];
} Horizon;

void horizon_learn(Horizon *horizon, const double *config, int last_step);

// The step at which a trial is expected to end, or 0 while none has completed.
double horizon_last_step(const Horizon *horizon, const double *config);
// The share of its steps that a trial has run.
double horizon_progress(const Horizon *horizon, const Trial *trial);
// Whether this may be the trial's last step, where stopping it would save nothing.
bool horizon_may_end(const Horizon *horizon, const double *config, int step);
