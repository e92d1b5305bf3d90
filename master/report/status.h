// How a search is getting on, from its store alone, so from any host.
#pragma once

#include "master/results/results.h"

// As a table it is a page for people; in the other formats it is one row.
bool status_print(Results *results, FILE *out, RowFormat format, Error *error);

// Prints the status again at every interval until the search is no longer live. A terminal's screen
// is redrawn; other output grows, with one heading for all the rows.
bool status_watch(const char *path, double interval, FILE *out, RowFormat format, Error *error);
