// The user's own program as a model. This is only its description: a worker starts it.
#pragma once

#include "common/experiment/model_type.h"

typedef struct {
    const cJSON *run;
    bool persistent, resumes;
} CommandSettings;

extern const ModelType command_model;

// From the keys of a `command` model, which it borrows.
CommandSettings command_settings(const cJSON *model);

// An argument with each {name} of a parameter replaced by its value, which is empty while the
// parameter is inactive. Other braces stay as they are. The caller frees the result.
ALLOCATES char *command_expand(const char *argument, const Experiment *experiment,
                               const cJSON *parameters);
