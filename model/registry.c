#include "model/registry.h"

#include "model/function/function.h"

const ModelType *const model_types[] = {
    &function_model,
    NULL,
};
