// Finds the runs that were collected together, and which a split should therefore keep together.
#pragma once

#include "model/workflow/runs/dataset.h"

// Both fail with a usage error about data.group.
bool groups_check_pattern(const char *pattern, Error *error);
// Sets each run's group, and the data set's count of them. Copies with injected faults are grouped
// by the run that they were made from. Others are grouped by the pattern's first group, or with a
// NULL pattern by the gaps between their start times.
bool groups_assign(Dataset *dataset, const char *pattern, Error *error);

// Whether nearly all runs lie in sizeable groups that are all normal or all faulty.
bool groups_coincide_with_labels(const Dataset *dataset);
