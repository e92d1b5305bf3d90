// The `lstm_autoencoder` model: a monitor, as a search tunes it and `train` tests and saves it.
#pragma once

#include "common/experiment/model_type.h"

extern const ModelType lstm_autoencoder_model;
