// The values of model.type.
#pragma once

#include "common/experiment/model_type.h"

// NULL-terminated.
extern const ModelType *const model_types[];
