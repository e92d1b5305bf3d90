#include "model/python.h"

#include "common/base/file.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/experiment/experiment.h"
#include "common/os/process.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *function, *python, *snapshot;
    const cJSON *env;
    bool resumes;
} PythonSettings;

static const Setting settings[] = {
    {SETTING(PythonSettings, function, SETTING_TEXT), .flags = SETTING_REQUIRED | SETTING_FIXED,
     .help = "The function that takes a trial: FILE.py:NAME or MODULE:NAME."},
    {SETTING(PythonSettings, python, SETTING_TEXT), .flags = SETTING_FIXED | SETTING_NEUTRAL,
     .help = "The interpreter (default: the one that wfhps was installed into, or else python3)."},
    {SETTING(PythonSettings, env, SETTING_OBJECT), .help = "Variables for the interpreter."},
    {SETTING(PythonSettings, resumes, SETTING_BOOL), .flags = SETTING_FIXED | SETTING_NEUTRAL,
     .help = "The function goes on from a checkpoint in trial.dir, so a trial may be paused or "
             "outlive a job (default: false)."},
    {SETTING(PythonSettings, snapshot, SETTING_PATH),
     .help = "A saved copy of the function, which wfhps.search writes."},
    {0},
};

static const Setting no_data[] = {{0}};

static PythonSettings read_settings(const Experiment *experiment) {
    const cJSON *model = experiment->model;
    return (PythonSettings){.function = cJSON_GetStringValue(json_get(model, "function")),
                            .python = cJSON_GetStringValue(json_get(model, "python")),
                            .snapshot = cJSON_GetStringValue(json_get(model, "snapshot")),
                            .env = json_get(model, "env")};
}

// NULL if the program was moved away from it.
static char *find_start_script(void) {
    // In a wheel, an installation and a build folder.
    static const char *const packages[] = {"..", "../share/wfhps/python/wfhps", "python/wfhps"};
    char *program = realpath(PROCESS_OWN_PROGRAM, NULL);
    char *folder = program ? path_folder(program) : NULL;
    char *found = NULL;
    for (int i = 0; folder && !found && i < COUNT_OF(packages); i++) {
        char *path = text_format("%s/%s/_start.py", folder, packages[i]);
        found = realpath(path, NULL);
        free(path);
    }
    free(folder);
    free(program);
    return found;
}

static bool validate(const Experiment *experiment, Error *error) {
    const char *function = read_settings(experiment).function;
    const char *colon = strrchr(function, ':');
    if (!colon || colon == function || !colon[1]) {
        return error_usage(error,
                           "model.function: expected FILE.py:NAME or MODULE:NAME, such as "
                           "\"train.py:objective\", not \"%.200s\"",
                           function);
    }
    return true;
}

// What python/wfhps/_interpreter.py needs to know of the experiment.
static cJSON *describe_search(const Experiment *experiment, const PythonSettings *python) {
    const Goals *goals = &experiment->goals;
    cJSON *search = memory_check(cJSON_CreateObject());
    cJSON_AddStringToObject(search, "name", experiment->name);
    cJSON_AddStringToObject(search, "function", python->function);
    char *program = realpath(PROCESS_OWN_PROGRAM, NULL);
    cJSON_AddStringToObject(search, "program", program ? program : "");
    free(program);
    if (python->snapshot) {
        cJSON_AddStringToObject(search, "snapshot", python->snapshot);
    }
    cJSON_AddBoolToObject(search, "prunes", experiment->search.pruner != PRUNER_NONE);
    cJSON_AddBoolToObject(search, "resumes", experiment_resumes(experiment));
    cJSON *objectives = cJSON_AddObjectToObject(search, "objectives");
    for (int i = 0; i < goals->objective_count; i++) {
        cJSON_AddStringToObject(objectives, goals->objectives[i].metric,
                                goals->objectives[i].maximize ? "maximize" : "minimize");
    }
    cJSON *constraints = cJSON_AddArrayToObject(search, "constraints");
    for (int i = goals->objective_count; i < goals_outcome_count(goals); i++) {
        cJSON_AddItemToArray(constraints, cJSON_CreateString(goals_outcome_metric(goals, i)));
    }
    cJSON *declared = cJSON_AddObjectToObject(search, "declared");
    for (int i = 0; i < experiment->space.count; i++) {
        const Parameter *parameter = &experiment->space.parameters[i];
        json_set(declared, parameter->name, parameter_to_json(parameter, parameter->low));
    }
    return search;
}

// In hexadecimal, so that no part of it can be taken for a placeholder.
static cJSON *encode_argument(cJSON *value) {
    char *text = json_print(value);
    char *encoded = memory_new(2 * strlen(text) + 1, 1);
    for (size_t i = 0; text[i]; i++) {
        snprintf(encoded + 2 * i, 3, "%02x", (unsigned char)text[i]);
    }
    cJSON *argument = cJSON_CreateString(encoded);
    free(encoded);
    free(text);
    cJSON_Delete(value);
    return argument;
}

static cJSON *make_command(const Experiment *experiment) {
    PythonSettings python = read_settings(experiment);
    const char *installed = getenv("WFHPS_PYTHON");
    const char *interpreter = installed && *installed ? installed : "python3";
    cJSON *command = memory_check(cJSON_CreateObject());
    cJSON *run = cJSON_AddArrayToObject(command, "run");
    cJSON_AddItemToArray(run, cJSON_CreateString(python.python ? python.python : interpreter));
    char *script = find_start_script();
    if (!script) {
        cJSON_AddItemToArray(run, cJSON_CreateString("-m"));
    }
    cJSON_AddItemToArray(run, cJSON_CreateString(script ? script : "wfhps._start"));
    free(script);
    cJSON_AddTrueToObject(command, "persistent");
    cJSON_AddBoolToObject(command, "resumes", experiment_resumes(experiment));
    // A function hears that it is pruned only when it next asks, which may be an epoch later.
    cJSON_AddNumberToObject(command, "stop_time", experiment->search.grace);
    cJSON *env = python.env ? cJSON_Duplicate(python.env, true) : cJSON_CreateObject();
    json_set(env, "WFHPS_FUNCTION", encode_argument(describe_search(experiment, &python)));
    json_set(command, "env", env);
    return command;
}

const ModelType python_model = {
    .name = "python",
    .settings = settings,
    .data = no_data,
    .takes_any_parameter = true,
    .learns_space = true,
    .validate = validate,
    .command = make_command,
};
