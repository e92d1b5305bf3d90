// The user's own program as a model. This is only its description: a worker starts it.
#pragma once

#include "common/base/text.h"
#include "common/experiment/model_type.h"
#include "common/experiment/space.h"

// How the active parameters are appended to the arguments.
typedef enum { PASS_NONE, PASS_OPTIONS, PASS_OVERRIDES } PassStyle;

typedef struct {
    const cJSON *run;
    const cJSON *env; // or NULL
    PassStyle pass;
    bool persistent, resumes;
    double stop_time; // that a pruned persistent program has for its last report
} CommandSettings;

// What placeholders stand for in one trial.
typedef struct {
    int number;
    uint32_t seed;
    const cJSON *parameters; // the active ones
    const char *dir, *config;
    int earlier_steps; // for a built-in model: those that it need not report again
} TrialValues;

extern const ModelType command_model;

// From the keys of a `command` model, which it borrows.
CommandSettings command_settings(const cJSON *model);

// command_line.c

// The placeholders that are not parameters, without their braces. NULL-terminated.
extern const char *const command_trial_placeholders[];

// The name in the placeholder that the text starts with, or NULL. A parameter's comes first.
const char *command_placeholder_at(const char *text, const Space *space);
// Whether an argument or a variable holds {name}.
bool command_uses(const CommandSettings *command, const char *name);

// Both add to the list, with each placeholder replaced by its value, which is empty for an inactive
// parameter. Other braces stay as they are. A persistent program has no trial.
void command_add_arguments(const CommandSettings *command, const Space *space,
                           const TrialValues *trial, StringList *arguments);
void command_add_variables(const CommandSettings *command, const Space *space,
                           const TrialValues *trial, StringList *environment);

// command_check.c

bool command_validate(const Experiment *experiment, Error *error);
// The part of that which concerns model.env, for any model that has this key.
bool command_validate_variables(const cJSON *env, Error *error);
void command_log_warnings(const Experiment *experiment);
