// The answer of a search, for people.
#pragma once

#include "master/store/results.h"

// Prints the best trial, or the front if there are several objectives, and the baseline if the
// model has one. Without a complete and feasible trial it says so on standard error, and succeeds.
bool summary_print(Results *results, FILE *out, RowFormat format, Error *error);
