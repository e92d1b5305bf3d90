// The report: one HTML page that needs no other file and no network.
#pragma once

#include "master/results/results.h"

// The file appears whole or not at all.
bool report_write(Results *results, const char *path, Error *error);
