#include "model/registry.h"

const ModelType *const model_types[] = {
    NULL,
};
