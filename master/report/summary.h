// The answer of a search, for people.
#pragma once

#include "master/results/results.h"

// Prints the best trial, or the front if there are several objectives, and the baseline if the
// model has one. Without a complete and feasible trial it says so on standard error, and succeeds.
bool summary_print(Results *results, FILE *out, RowFormat format, Error *error);

// Each prints every row and column of that view, and says so on standard error if it has no row.
bool summary_print_best(Results *results, FILE *out, RowFormat format, Error *error);
bool summary_print_pareto(Results *results, FILE *out, RowFormat format, Error *error);

// A sentence on what `wfhps confirm` found, or NULL if it has not run. The caller frees it.
char *summary_of_confirmations(Results *results);
