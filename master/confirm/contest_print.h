// Says what came of a ranked contest.
#pragma once

#include "common/table/rows.h"
#include "master/confirm/contest.h"

// An object for each trial and objective, the winner's first, with the members trial, objective,
// searched, mean, std, repeats, low and high. The caller deletes the array.
ALLOCATES cJSON *contest_rows(const Contest *contest);

// Prints those rows, then whether the winner is distinguishable, and anything that casts doubt.
void contest_print(const Contest *contest, FILE *out, RowFormat format);

// One sentence for beside the search's own best, or NULL if no trial has a complete repeat. The
// caller frees it.
char *contest_mention(const Contest *contest);
