// What is normal for one node: how its features are scaled, the network that reconstructs them,
// and how large the errors of that usually are.
#pragma once

#include "model/telemetry/input/series.h"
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

typedef struct {
    AutoencoderShape shape;
    int *columns; // in a Series, of each feature
    FeatureProfile *features;
    float *weights;
    float usual_distance, distance_spread; // of the joint decision, before its threshold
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

// Fills scaled [rows of the run][features].
void profile_scale(const Profile *profile, const Series *series, RowRange run, float *scaled);

// What the network is shown of a scaled value. A robust one is not thrown by one wild sensor.
float profile_input(const TelemetrySettings *settings, float scaled);

// Fills errors [rows of the run][features]: each scaled value less the mean of its reconstructions
// in all the windows that hold it.
void profile_errors(const Profile *profile, const TelemetrySettings *settings, const Series *series,
                    RowRange run, float *errors);
