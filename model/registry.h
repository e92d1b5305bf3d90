// The values of model.type.
#pragma once

#include "common/model_type.h"

// NULL-terminated.
extern const ModelType *const model_types[];
