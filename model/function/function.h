// The `function` model: standard test functions of the parameters x1, x2, ...
#pragma once

#include "common/experiment/model_type.h"

extern const ModelType function_model;
