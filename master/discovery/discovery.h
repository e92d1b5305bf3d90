// Proposes for a function that declares no space. It learns the space from what trials ask for, and
// runs an ordinary sampler on it, which starts afresh from all the trials whenever the space
// changes. A trial draws whatever its proposal lacks at random. See proposal.h for the forms
// of proposals and suggestions.
#pragma once

#include "common/experiment/experiment.h"
#include "common/experiment/trial.h"

typedef struct Discovery Discovery;

// Borrows both. The history has no parameters; it tells how each trial stands, and trials are known
// here by their positions in it.
ALLOCATES Discovery *discovery_create(const Experiment *experiment, const History *history);
void discovery_free(Discovery *discovery);

// A proposal with the `given` values, which may be NULL. The caller deletes it. NULL if none are
// given and every configuration of the space known so far is finished or pending. `waiting` is as
// for sampler_propose.
cJSON *discovery_propose(Discovery *discovery, const cJSON *given, int waiting);

// For a new trial, and for one of another search, whose parameters are its proposal.
void discovery_set_proposal(Discovery *discovery, int position, const cJSON *proposal);
// The caller deletes it.
ALLOCATES cJSON *discovery_proposal(const Discovery *discovery, int position);

// Whether a trial of this search was given all these values.
bool discovery_was_given(const Discovery *discovery, const cJSON *given);

// Takes what an attempt asked for. `has_result` says that it got as far as a result or a step, and
// so has asked for all that it needs. Fails, having learned nothing, if they are not valid.
bool discovery_learn(Discovery *discovery, int position, const cJSON *suggestions, bool has_result,
                     Error *error);

// Those last learned of a trial that has not finished. The caller deletes them.
ALLOCATES cJSON *discovery_suggestions_so_far(const Discovery *discovery, int position);

// As an experiment's "space", if it has changed since the last call, and else NULL. Valid until the
// next call of any function here.
const cJSON *discovery_changed_space(Discovery *discovery);

// For after a change to finished trials, which samplers take to be fixed.
void discovery_reread(Discovery *discovery);
// As sampler_allow_threads.
void discovery_allow_threads(Discovery *discovery, int threads);
// As sampler_refine.
bool discovery_refine(Discovery *discovery);
