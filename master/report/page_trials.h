// The trials that the report's page holds. Of a large search it takes the best, the front, each
// that was the best so far, the latest and an even sample of the rest, so that the page stays
// small.
#pragma once

#include "master/results/trial_set.h"

// The shell command that runs a trial by hand, or NULL if there is none. The caller frees it.
typedef char *TrialCommandWriter(const Experiment *experiment, const TrialRecord *trial);

// Adds "trials" and "attempts", in about `bytes`. `shown` has a flag for each of the set's trials:
// those that are set are included whatever the room, and on return all that were are set.
void page_trials_add(cJSON *data, const TrialSet *set, TrialCommandWriter *write_command,
                     size_t bytes, bool *shown);

// A number of a range stays one. A choice becomes the text that it is written with, since
// JavaScript cannot tell 1.0 from 1. The caller deletes it.
ALLOCATES cJSON *page_value(const Parameter *parameter, const cJSON *value);
