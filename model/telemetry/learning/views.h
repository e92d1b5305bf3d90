// The combined decision looks at a row in four ways, and alerts if any of them is far enough out.
// Each feature counts from where it was in training or from its baseline, whichever is nearer.
//
//   errors  the joint rule of decision.h: features that no longer move together, or are stuck
//   burst   the same over three rows, for faults too brief to survive the smoothing
//   values  the root mean square of the smoothed z-scores: many features far out at once
//   shift   the largest z-score of a smoothed value: one feature that stays a little off
#pragma once

#include "model/telemetry/learning/baseline.h"
#include "model/telemetry/learning/profile.h"

// Added to a mean squared error of about 1, so that a perfect reconstruction has a finite level.
static const float LEVEL_FLOOR = 0.05F;
static const float MIN_LEVEL_SPREAD = 0.5F;
// Over the root of the number of features, this spread keeps plain noise from ever alerting.
static const float MIN_DISTANCE_SPREAD = 2.8F;

// Some rows of one unbroken run. Both arrays are [count][features], and NaN for a silent sensor.
typedef struct {
    int count;
    float *values, *errors; // scaled
    const float *offsets;   // borrowed; NULL for none
} RunErrors;

// `offsets`, by feature, may be NULL: see views_find_offsets. Free it with run_errors_free.
RunErrors run_errors_find(const Profile *profile, const TelemetrySettings *settings,
                          const Series *series, RowRange run, const float *offsets);
void run_errors_free(RunErrors *run);

// From normal rows with no silent sensor. The profile's usual errors must be set.
void views_calibrate(Profile *profile, const TelemetrySettings *settings, const RunErrors *runs,
                     int run_count, int block_rows);

// After the scaler is fitted. The long-term scaler moves towards it by `share`: 1 at first.
void views_follow_scaler(Profile *profile, float share);

// Of distances, which it reorders. Only the share `trusted` of them is taken to be normal.
ViewScale view_scale_fit(float *distances, int count, double trusted, float min_spread);

// What is needed to score rows one after another.
typedef struct {
    const Profile *profile;
    const TelemetrySettings *settings;
    Baseline *baselines; // by feature
    int block_rows;
} ViewScorer;

// How far each feature has lastingly shifted. The network is shown the feature less that, as it
// would else misjudge the other features too. False if all are 0.
bool views_find_offsets(const ViewScorer *scorer, float *offsets);

typedef struct {
    float evidence;             // how much it speaks for an alert
    bool outlying;              // its own value is out of range, whatever the network makes of it
    float error;                // NaN for a silent sensor
    float seen[BASELINE_KINDS]; // for its baseline
} FeatureVerdict;

typedef struct {
    float
        reach; // of the furthest view: 0 for a median row, 1 at the threshold, NaN if all is silent
    float excess; // how far the row is from the long-term normal, whatever has since been accepted
} RowVerdict;

// 0.5 for a median row and 1 at the threshold. Beyond that it grows slowly, as distances have no
// bound. The excess raises it, but never across the threshold.
float views_score(RowVerdict verdict);

// Also fills a verdict for each feature.
RowVerdict views_judge(const ViewScorer *scorer, const RunErrors *run, int row,
                       FeatureVerdict *verdicts);

// Whether the feature's baseline is itself far enough out to alert.
bool views_has_shifted(const Profile *profile, const TelemetrySettings *settings,
                       const Baseline *baselines, int feature);

// The distance at which a view alerts.
float views_threshold(const Profile *profile, const TelemetrySettings *settings, ViewKind view);
