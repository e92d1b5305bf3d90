// Proposals for a study that another program runs, such as Optuna through python/wfhps/optuna.py.
// Both ends are of one version, so these lines of JSON are no promise. The first is an experiment,
// and each later one is one of
//   {"ask": 7, "given": {...}}      answered by a line with the proposal, which has the given
//   values
//   {"start": 7, "proposal": {...}} a trial is running elsewhere
//   {"finish": 7, "state": "complete", "suggestions": {...}, "outcomes": [0.5]}
#pragma once

#include "common/base/error.h"

#include <stdio.h>

// Until the input ends.
bool proposal_service_run(FILE *in, FILE *out, Error *error);
