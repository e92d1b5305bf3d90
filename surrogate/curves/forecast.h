// Predicts the final values of trials that were pruned, are paused or still run, from their curves.
// Each rung has a model, fitted from the last rung backwards, so that a trial which went further
// teaches the earlier rungs even if it never completed.
//
// A measure is an outcome, or after those the cost: see trial.h.
#pragma once

#include "common/experiment/goals.h"
#include "common/experiment/trial.h"
#include "surrogate/curves/horizon.h"

// Until so many trials are complete, no forecast is informative.
enum { FORECAST_LEAST_COMPLETE = 3 };

typedef struct Forecaster Forecaster;

// Normal on the forecaster's scale, on which an objective is a loss.
typedef struct {
    double mean; // NaN if nothing can be said yet
    double deviation;
    bool is_informative; // whether the trial's rung says enough to act on
} Forecast;

// Borrows both.
ALLOCATES Forecaster *forecaster_create(const Space *space, const Goals *goals);
void forecaster_free(Forecaster *forecaster);

// Takes in the first `finished` finished trials, and the pending ones. Always pass the same
// history. While no pending trial has a curve, the forecasts depend on nothing but those trials.
void forecaster_update(Forecaster *forecaster, const History *history, int finished);

const Horizon *forecaster_horizon(const Forecaster *forecaster);

// For the trial at a position of the history.
Forecast forecaster_predict(Forecaster *forecaster, int position, int measure);

// From a measure as it is reported to the forecaster's scale, and back. Only after a forecast.
double forecaster_scale(const Forecaster *forecaster, int measure, double value);
double forecaster_unscale(const Forecaster *forecaster, int measure, double scaled);
