// `pruner: auto`. A trial goes on while the forecast of its final values gives it a fair chance of
// beating the best complete trial, or of adding to the front.
#pragma once

#include "master/study/study.h"

typedef enum { VERDICT_GO_ON, VERDICT_PAUSE, VERDICT_PRUNE } PruningVerdict;

// Whether enough of the budget is left to spend some on long shots.
bool auto_pruner_may_explore(const Study *study);

// The lag that an attempt which starts now is allowed in its early steps. Slow starters are only
// found by giving some trials time, so it grows with the work spent on short runs since a long one.
double auto_pruner_allowance(const Study *study);

// By how many standard deviations a trial must end better than forecast, to be feasible and beaten
// by no complete trial. -INFINITY while its curve says too little.
double auto_pruner_lag(Study *study, int position);
// By its lag and its standing alone, as for a paused trial.
PruningVerdict auto_pruner_verdict(const Study *study, int position, double lag);
// For a running trial that has just reached a rung.
PruningVerdict auto_pruner_judge(Study *study, const TrialAttempt *attempt);
