// Looks for the new configuration that an acquisition scores highest: among random points and
// variations of the best trials, then uphill from the best of those.
#pragma once

#include "surrogate/acquisition/acquisition.h"
#include "surrogate/sampler/seen_set.h"

typedef struct {
    const Workset *workset;
    Acquisition *acquisition;
    const Region *region;
    const double *centre; // the point to vary, or NULL for the acquisition's predicted_best
    const SeenSet *seen;
    const double *pending; // points to keep a distance from
    int pending_count;
    int candidates, restarts;
    int gradient_steps; // of each restart; they also bound its changes of single parameters
} Maximization;

// False if all that it looked at has been started, or is close to a pending point.
bool maximize(const Maximization *task, Rng *rng, double *config);

// Whether a point is too close to one of the others to be proposed beside it.
bool maximize_is_crowded(const Space *space, const double *point, const double *others, int count);
