// The views whose columns depend on the experiment: results, pareto, best, curves and
// confirmations.
#pragma once

#include "common/experiment/goals.h"
#include "master/store/fields.h"

// Replaces them. There must be a metric field for each objective, and "seconds" comes first.
void views_create(Database *database, const Fields *fields, const Goals *goals);
