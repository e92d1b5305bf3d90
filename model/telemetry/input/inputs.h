// Reads the telemetry that an experiment names: its history, and the files to score.
#pragma once

#include "common/experiment/experiment.h"
#include "model/telemetry/input/recording.h"

typedef struct {
    TelemetryData data;
    Catalog catalog;
    Recording history, scored; // either may be empty
} TelemetryInputs;

// Reads nothing yet. Free the inputs even after a failure.
bool inputs_init(TelemetryInputs *inputs, const Experiment *experiment, Error *error);
void inputs_free(TelemetryInputs *inputs);

// From data.train, if it is set. Its features are then the only ones.
bool inputs_read_history(TelemetryInputs *inputs, Error *error);

// From data.files, if it is set, or both recordings from data.simulate.
bool inputs_read_scored(TelemetryInputs *inputs, const Experiment *experiment, Error *error);

// Gives the settings the bucket that suits the history, or else the scored files, unless they have
// one.
void inputs_choose_bucket(const TelemetryInputs *inputs, TelemetrySettings *settings);
// Warns if the samples are much further apart than the rows.
void inputs_warn_of_stretching(const Recording *recording, const TelemetrySettings *settings);

// Adds to an error about missing rows the likely cause, if the recording shows one.
void inputs_explain_gaps(const Recording *recording, const TelemetrySettings *settings,
                         Error *error);

// Warns, and returns true, if so many samples give one sensor several values at one time that
// different nodes or metrics must have been taken for one.
bool inputs_warn_of_clashes(size_t clashes, size_t samples);
// The same for the recordings.
bool inputs_warn_of_mixing(const TelemetryInputs *inputs);
