// Turns a run's features into a model's inputs. For each job they are, in this order: every
// quantity, scaled; the z-scores of those that vary between runs; their ranks; and their peer
// scores, which are the z-scores less the mean of those of the job's peers in the same run.
#pragma once

#include "model/workflow/detector/peers.h"
#include "model/workflow/detector/quantities.h"
#include "model/workflow/detector/settings.h"
#include "model/workflow/detector/split.h"

typedef struct {
    FeatureSettings settings;
    Quantities quantities;
    float offsets[QUANTITIES_MAX], scales[QUANTITIES_MAX];
    int32_t
        compared[QUANTITIES_MAX]; // the quantities that are compared with the same job's other runs
    int compared_count;
} Scaler;

enum { PROFILE_KNOTS = 16 };

// How the logarithm of one quantity of one job is spread over the reference runs. A workflow's
// profile is an array of them: [job][compared quantity].
typedef struct {
    float mean, inverse_deviation;
    float knots[PROFILE_KNOTS]; // evenly spaced quantiles
} Spread;

// In the quantity's own unit.
float spread_median(const Spread *spread);

// Learns from the labelled jobs of `training` alone. Borrows the columns.
Scaler scaler_fit(const FeatureSettings *settings, const Columns *columns, const Subset *training);

// From the labelled jobs of members that are all of one workflow. The caller frees it.
ALLOCATES Spread *scaler_fit_profile(const Scaler *scaler, const SubsetRun *members, int count,
                                     int job_count);

// For each job.
int scaler_input_count(const Scaler *scaler);
// The position in scaler->quantities of what an input is computed from.
int scaler_input_quantity(const Scaler *scaler, int input);

// With a NULL profile the comparisons are all 0. A feature that is NaN is taken to be as usual.
void scaler_apply(const Scaler *scaler, const Spread *profile, const PeerGroups *peers,
                  const float *features, float *inputs);

// Its two steps. The first leaves plain z-scores where the peer scores belong. The second is linear
// and symmetric, so it also carries a gradient back.
void scaler_apply_to_jobs(const Scaler *scaler, const Spread *profile, int job_count,
                          const float *features, float *inputs);
void scaler_subtract_peers(const Scaler *scaler, const PeerGroups *peers, float *inputs);
