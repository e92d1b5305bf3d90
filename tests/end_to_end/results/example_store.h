// A finished search, with some failures, in e.json and e.db of the working folder.
#pragma once

#include "tests/end_to_end/search/searching.h"

#define RESULTS_FOLDER WFHPS_SOURCE_DIR "/tests/end_to_end/results"

// Of 30 random trials of trainer.sh, for roc_auc and accuracy. `options` are added to the command.
ShellResult search_example(const char *options);
