#include "model/registry.h"

#include "model/command.h"
#include "model/detector/model_types.h"
#include "model/function/function.h"

const ModelType *const model_types[] = {
    &gcn_model, &forest_model, &command_model, &function_model, NULL,
};
