// Prints trials with their parameters as they were written. SQL alone cannot, since it has no
// booleans or lists.
#pragma once

#include "master/results/results.h"

// The query has a column "trial", and names its parameters' columns as the views do.
bool trial_rows_print(Results *results, const char *sql, FILE *out, RowFormat format, Error *error);
