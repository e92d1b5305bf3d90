// Contests as a store holds them.
#pragma once

#include "master/confirm/contest.h"
#include "master/results/results.h"

// Adds a trial, with those of its stored repeats that have the seeds and metrics that the latest
// experiment asks for. Returns NULL after a failure.
Contender *stored_contest_add(Contest *contest, Results *results, int trial, Error *error);

// Every trial that has been confirmed and is not excluded, ranked. Borrows the goals of `results`.
Contest stored_contest_read(Results *results);

// The trials to confirm: the best `count`, or with several objectives that many spread over the
// front. Returns how many there are, or 0 after a failure.
int stored_contest_choose(Results *results, int *trials, int count, Error *error);
