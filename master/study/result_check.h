// Whether what a trial reported is a result.
#pragma once

#include "common/experiment/goals.h"

// Fails, with the reason, if an objective's or a constraint's metric is NaN or infinite.
bool result_is_finite(const Goals *goals, const Metrics *metrics, Error *reason);
// Also if one is missing.
bool result_is_complete(const Goals *goals, const Metrics *metrics, Error *reason);

// For people: the reason, and the last lines of the log, which may be NULL.
void result_describe_failure(int trial, const char *reason, const char *log, Error *description);
