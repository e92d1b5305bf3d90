// A Python function as a model. A worker starts the interpreter of python/wfhps/_interpreter.py as
// a persistent program, which calls the function for each trial.
#pragma once

#include "common/experiment/model_type.h"

extern const ModelType python_model;
