// Points a trained detector at another workflow or site, without training it again.
#pragma once

#include "model/workflow/detector/detector.h"

// Either may be NULL. `dag_path` adds a workflow that the detector was not trained on.
// `baseline_patterns`, NULL-terminated, match normal runs; the jobs of their workflow
// are from then on compared with those, and the odds of "normal" are raised until most pass. Warns
// where the model is ill suited to what is asked.
bool detector_adapt(Detector *detector, const char *dag_path, const char *const *baseline_patterns,
                    Error *error);
