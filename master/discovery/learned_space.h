// A search space that is learned from what trials ask for. Parameters keep the order in which they
// first appeared, and none is ever removed.
//
// A range that changes once was edited by its author, and the latest holds. One that keeps changing
// depends on other parameters. The space then has the union of those ranges, and the parameter is
// "relative": a value in a configuration stands for the same place within the trial's own range.
#pragma once

#include "common/experiment/space.h"

typedef struct LearnedSpace LearnedSpace;

ALLOCATES LearnedSpace *learned_space_create(void);
void learned_space_free(LearnedSpace *learned);

// Takes a trial's suggestions (see proposal.h). Returns their index here, or -1, having learned
// nothing, if they are not valid.
int learned_space_add(LearnedSpace *learned, const cJSON *suggestions, bool ran_to_end,
                      Error *error);

// Brings the space up to date. True if it changed, which ends the life of the earlier one.
bool learned_space_update(LearnedSpace *learned);
const Space *learned_space_get(const LearnedSpace *learned);
// As an experiment's "space".
const cJSON *learned_space_json(const LearnedSpace *learned);

// The rest need the space to be up to date.

// The caller deletes it.
ALLOCATES cJSON *learned_space_proposal(const LearnedSpace *learned, const double *config);

// A trial's configuration, from its suggestions (`trial` is their index, or -1) and its proposal.
// A parameter that it did not use keeps the proposed value, so that the surrogate learns that it
// has no effect there. So does one whose distribution varies, since the trial's value follows from
// the proposed one. False if a value is unknown or has no place, such as a choice that was removed.
bool learned_space_config(const LearnedSpace *learned, int trial, const cJSON *proposal,
                          double *config);
