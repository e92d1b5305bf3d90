#include "model/command.h"

#include "common/base/json.h"
#include "common/experiment/experiment.h"

#define DEFAULT_STOP_TIME 5.0

static const char *const pass_names[] = {"none", "options", "overrides", NULL};

static const Setting settings[] = {
    {SETTING(CommandSettings, run, SETTING_TEXTS), .flags = SETTING_REQUIRED,
     .help = "The program and its arguments, in which {name} becomes that parameter's value, and "
             "{trial.dir}, {trial.number}, {trial.seed} and {trial.config} the trial's."},
    {SETTING(CommandSettings, pass, SETTING_CHOICE), .choices = pass_names, .flags = SETTING_FIXED,
     .help = "Append each active parameter as --name=value (options) or, for Hydra, as name=value "
             "(overrides) (default: none)."},
    {SETTING(CommandSettings, env, SETTING_OBJECT),
     .help = "Variables for the program, whose values may hold placeholders."},
    {SETTING(CommandSettings, persistent, SETTING_BOOL), .flags = SETTING_FIXED | SETTING_NEUTRAL,
     .help = "Start it once a worker, and send it trials on standard input (default: false)."},
    {SETTING(CommandSettings, resumes, SETTING_BOOL), .flags = SETTING_FIXED | SETTING_NEUTRAL,
     .help = "The program goes on from a checkpoint in its folder, so a trial may be paused or "
             "outlive a job (default: false)."},
    {0},
};

static const Setting no_data[] = {{0}};

CommandSettings command_settings(const cJSON *model) {
    const char *pass = cJSON_GetStringValue(json_get(model, "pass"));
    // Only a model that is built on this one has it.
    const cJSON *stop_time = json_get(model, "stop_time");
    return (CommandSettings){
        .run = json_get(model, "run"),
        .env = json_get(model, "env"),
        .pass = pass ? (PassStyle)text_find(pass_names, pass) : PASS_NONE,
        .persistent = cJSON_IsTrue(json_get(model, "persistent")),
        .resumes = cJSON_IsTrue(json_get(model, "resumes")),
        .stop_time = stop_time ? stop_time->valuedouble : DEFAULT_STOP_TIME,
    };
}

static cJSON *copy_model(const Experiment *experiment) {
    return memory_check(cJSON_Duplicate(experiment->model, true));
}

const ModelType command_model = {
    .name = "command",
    .settings = settings,
    .data = no_data,
    .takes_any_parameter = true,
    .validate = command_validate,
    .log_warnings = command_log_warnings,
    .command = copy_model,
};
