// What orders change in a running study, beyond what they change in its store.
#pragma once

#include "master/study/study.h"

// Prunes an unfinished trial with this result. `attempt` is NULL unless the trial is running, and
// then ends; whatever its worker still reports must not be told.
void study_stop_trial(Study *study, int number, TrialAttempt *attempt, const Metrics *result);

// Whether the search learns from a finished trial. Call study_relearn after the last such change.
void study_set_guiding(Study *study, int number, bool guides);
void study_relearn(Study *study);
