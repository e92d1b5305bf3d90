#include "model/registry.h"

#include "model/command.h"
#include "model/function/function.h"

const ModelType *const model_types[] = {
    &command_model,
    &function_model,
    NULL,
};
