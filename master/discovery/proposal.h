// What a trial of a learned space is sent, and what it answers.
//
// A proposal has {"proposed": 0.01} for each active parameter, or {"position": 0.25} for one whose
// range varies. The trial may pass over either if it does not fit, but must take a bare value,
// which is one that the user gave.
//
// Its suggestions are the parameters that it asked for, in that order, each as a declaration with
// the value that it took:
//   {"rate": {"value": 0.01, "type": "float", "low": 1e-5, "high": 1, "log": true}}
#pragma once

#include "common/base/memory.h"

#include <cJSON.h>

// The proposed or given value in one member of a proposal; NULL for a position.
const cJSON *proposal_value(const cJSON *member);

// A trial's parameters, as far as each tells them. The caller deletes them.
ALLOCATES cJSON *proposal_values(const cJSON *proposal);
ALLOCATES cJSON *suggestions_values(const cJSON *suggestions);
