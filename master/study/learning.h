// A study's part in a space that is learned from its trials: it passes their suggestions to
// master/discovery, and keeps them in the store. Each function does nothing for a declared space.
#pragma once

#include "master/study/study.h"

// For a study whose history has just been loaded from the store.
bool learning_restore(Study *study, const char *store_path, Error *error);

// After store_trial_started.
void learning_begin(Study *study, const TrialAttempt *attempt);

// Takes what an attempt has asked for so far, which may be NULL, so that the store has the trial's
// parameters even if the attempt is stopped or lost.
void learning_note(Study *study, const TrialAttempt *attempt, const cJSON *suggestions);

// Before the attempt's end is stored. `suggestions` may be NULL. Fails if they are not valid, and
// the trial's parameters are then unknown.
bool learning_end(Study *study, const TrialAttempt *attempt, const cJSON *suggestions,
                  bool has_result, Error *error);
