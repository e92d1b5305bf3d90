// `wfhps evaluate`: a built-in model as a persistent program, which opens its data once.
#pragma once

#include "common/base/error.h"

// The descriptor on which the evaluator finds its WorkerConfig.
enum { EVALUATOR_CONFIG = 3 };

// Serves the trials on standard input until that ends.
bool evaluator_run(Error *error);
