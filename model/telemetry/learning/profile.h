// What is normal for one node: how its features are scaled, the network that reconstructs them,
// and how large the errors of that usually are.
#pragma once

#include "model/telemetry/input/series.h"
#include "model/telemetry/learning/spikes.h"
#include "model/telemetry/settings.h"

// Only floats, so that an array of them is saved as a matrix.
typedef struct {
    float offset, scale; // scaled = (value - offset) / scale
    // The rest describe scaled values.
    float deviation;
    float resolution;          // the smallest step that the sensor takes
    float largest_error;       // the paper's threshold
    float usual_error;         // root mean square
    float level, level_spread; // of the errors around a row: see decision.h
} FeatureProfile;

// The rest is for views.h, and likewise only floats.
typedef enum { VIEW_ERRORS, VIEW_BURST, VIEW_VALUES, VIEW_SHIFT, VIEW_COUNT } ViewKind;

typedef struct {
    float trend; // the share of its variance that is as slow as its history is long
    float shift_spread;
    float low, high; // the range of its baseline
    float burst_level, burst_spread;
    float long_term_offset, long_term_scale; // as the scaler's, but slow to follow retraining
} FeatureViews;

// Of a distance in normal rows.
typedef struct {
    float median;
    float spread; // from there to about the 99th percentile
} ViewScale;

typedef struct {
    AutoencoderShape shape;
    int *columns; // in a Series, of each feature
    FeatureProfile *features;
    float *weights;
    SpikeLimits *spikes; // by feature; zeroed ones overlook nothing
    FeatureViews *views;
    ViewScale scales[VIEW_COUNT]; // the joint decision has only the first
} Profile;

// Zeroed, apart from the shape and the columns.
ALLOCATES Profile *profile_create(const TelemetrySettings *settings, const int *columns, int count);
ALLOCATES Profile *profile_copy(const Profile *profile);
void profile_free(Profile *profile);

// The runs that hold a whole window of its features.
RunFilter profile_filter(const Profile *profile, bool skip_suspect);

// From the rows that are not suspect, of which there must be some. The share `trim` of the values
// at either end counts as no more extreme than the rest.
void profile_fit_scaler(Profile *profile, const Series *series, ScalerKind kind, double trim);

// Fills scaled [rows of the run][features], less familiar spikes. A silent sensor gives NaN.
void profile_scale(const Profile *profile, const Series *series, RowRange run, float *scaled);

// What the network is shown of a scaled value. A robust one is not thrown by one wild sensor.
float profile_input(const TelemetrySettings *settings, float scaled);

// Fills errors [rows][features]: each scaled value of one unbroken run, less the mean of its
// reconstructions in all the windows that hold it.
void profile_errors(const Profile *profile, const TelemetrySettings *settings, const float *scaled,
                    int rows, float *errors);
