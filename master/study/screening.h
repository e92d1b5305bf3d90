// The start of a search under `pruner: auto`. Until enough trials are complete to judge forecasts
// by, a trial is stopped early if another was ahead of it, so that the first full trainings go to
// the best of several.
#pragma once

#include "master/study/study.h"

// Whether the next new trial would be screened. Paused trials wait meanwhile.
bool screening_is_on(const Study *study);
// For a trial that has just reached a rung early in its steps.
bool screening_stops(const Study *study, const TrialAttempt *attempt);
