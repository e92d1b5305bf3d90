// Makes one curve out of a trial's attempts, and keeps `queued.earlier` ready for the next one. An
// attempt whose first step comes after the curve's first goes on from a checkpoint: it replaces
// only the steps that it does again, and its worker's "seconds" include the earlier attempts'. Any
// other starts over.
#pragma once

#include "master/study/study.h"

void continuation_begin(const Study *study, TrialAttempt *attempt);
// Before the step is stored.
void continuation_step(Study *study, TrialAttempt *attempt, int step, const Metrics *metrics);
// Returns the seconds of this attempt alone.
double continuation_end(TrialAttempt *attempt, const Metrics *metrics);
