// Checks across an experiment's sections, once each has been read.
#pragma once

#include "common/experiment/experiment.h"

// Names must suit the store, parameters and metrics must suit the model if its type is known, and
// initial configurations must suit the space.
bool experiment_check_sections(const Experiment *experiment, Error *error);
