// Turns reconstruction errors into scores, and sets their thresholds. A score above 1 is an alert.
//
// The paper's rule takes the largest ratio of a feature's error to its largest error in training.
//
// The joint rule first finds each feature's level: the logarithm of its mean squared error around
// the row. Levels are about normally distributed where errors are not, and one that is too low
// gives away a stuck sensor. The score is the root mean square of the standardised levels.
//
// The combined rule adds to that: see views.h.
#pragma once

#include "model/telemetry/learning/views.h"

typedef struct {
    int from, count; // the rows of the series
    int features;
    float *scores;   // NaN for a row in no whole window
    float *errors;   // [count][features], scaled
    float *evidence; // [count][features]: how much each feature speaks for an alert
    bool *outlying;  // [count][features]: whose own value is out of range
} RowScores;

// With no scores yet.
RowScores row_scores_create(int from, int to, int features);
void row_scores_free(RowScores *scores);

// A row's score depends on the telemetry_context rows on either side, and on the baselines, which
// only the combined rule needs.
RowScores decision_score(const ViewScorer *scorer, const Series *series, int from, int to);

static inline bool score_alerts(float score) {
    return score > 1;
}

// Sets the thresholds from the rows that are not suspect. With `doubtful`, up to a fifth of them
// may still be faulty. `block_rows` are those of the baselines.
void decision_calibrate(Profile *profile, const TelemetrySettings *settings, const Series *series,
                        int block_rows, bool doubtful);

// The error, in the sensor's units, beyond which a feature speaks for an alert. The joint decision
// alerts when the features are that far out on average, for as long as it smooths.
float decision_tolerance(const Profile *profile, const TelemetrySettings *settings, int feature);
