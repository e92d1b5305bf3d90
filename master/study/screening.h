// Forecasts need a few complete trials. Where trials can be paused, those are not left to chance:
// after the first, the next ones are paused early, and the best and cheapest of them go on first.
#pragma once

#include "master/study/study.h"

// Whether the trials that forecasts need are still being chosen.
bool screening_is_on(const Study *study);
// Whether an attempt that has just reached a rung should be paused to be compared.
bool screening_pauses(const Study *study, const TrialAttempt *attempt);
// Whether more trials should start before a paused one goes on.
bool screening_wants_more(const Study *study);
// The slot of the paused trial that goes on next. There must be one.
int screening_choose(const Study *study);
