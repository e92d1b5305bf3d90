// The workflow detectors as values of model.type.
#pragma once

#include "common/experiment/model_type.h"

extern const ModelType gcn_model;
extern const ModelType forest_model;
