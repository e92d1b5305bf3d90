#include "model/registry/registry.h"

#include "model/command.h"
#include "model/function/function.h"
#include "model/python.h"
#include "model/telemetry/model_type.h"
#include "model/workflow/detector/model_types.h"

const ModelType *const model_types[] = {
    &gcn_model,      &forest_model, &lstm_autoencoder_model, &command_model, &python_model,
    &function_model, NULL,
};
