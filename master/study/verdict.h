// Whether what a trial reported is a result.
#pragma once

#include "common/experiment/goals.h"

// Fails, with the reason, if an objective's or a constraint's metric is NaN or infinite.
bool verdict_is_finite(const Goals *goals, const Metrics *metrics, Error *reason);
// Also if one is missing.
bool verdict_is_result(const Goals *goals, const Metrics *metrics, Error *reason);

// For people: the reason, and the last lines of the log, which may be NULL.
void verdict_describe_failure(int trial, const char *reason, const char *log, Error *description);
