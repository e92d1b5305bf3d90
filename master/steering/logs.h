// Prints a trial's log: from the file in its folder where there is one, and else from the store.
#pragma once

#include "common/base/error.h"

#include <stdio.h>

// With `follows`, it goes on until the trial has finished or no search is running.
bool logs_print(const char *store_path, int trial, bool follows, FILE *out, Error *error);
