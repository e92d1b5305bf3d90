#include "model/command.h"

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/experiment/experiment.h"
#include "common/experiment/value_text.h"

#include <stdlib.h>
#include <string.h>

static const Setting settings[] = {
    {SETTING(CommandSettings, run, SETTING_TEXTS), .flags = SETTING_REQUIRED,
     .help = "The program and its arguments, in which {name} becomes that parameter's value."},
    {SETTING(CommandSettings, persistent, SETTING_BOOL), .flags = SETTING_FIXED | SETTING_NEUTRAL,
     .help = "Start it once a worker, and send it trials on standard input (default: false)."},
    {SETTING(CommandSettings, resumes, SETTING_BOOL), .flags = SETTING_FIXED | SETTING_NEUTRAL,
     .help = "The program goes on from a checkpoint in its folder, so a trial may be paused or "
             "outlive a job (default: false)."},
    {0},
};

static const Setting no_data[] = {{0}};

CommandSettings command_settings(const cJSON *model) {
    return (CommandSettings){
        .run = json_get(model, "run"),
        .persistent = cJSON_IsTrue(json_get(model, "persistent")),
        .resumes = cJSON_IsTrue(json_get(model, "resumes")),
    };
}

// The parameter whose {name} the text starts with, or NULL.
static const Parameter *placeholder_at(const char *text, const Space *space) {
    for (int i = 0; text[0] == '{' && i < space->count; i++) {
        const char *name = space->parameters[i].name;
        if (text_starts_with(text + 1, name) && text[1 + strlen(name)] == '}') {
            return &space->parameters[i];
        }
    }
    return NULL;
}

static void write_value(FILE *out, const cJSON *value) {
    if (value != NULL) {
        char *text = value_argument(value);
        fputs(text, out);
        free(text);
    }
}

char *command_expand(const char *argument, const Experiment *experiment, const cJSON *parameters) {
    char *expanded;
    size_t length;
    FILE *out = text_stream(&expanded, &length);
    while (*argument != '\0') {
        const Parameter *parameter = placeholder_at(argument, &experiment->space);
        if (parameter != NULL) {
            write_value(out, json_get(parameters, parameter->name));
            argument += strlen(parameter->name) + strlen("{}");
        } else {
            fputc(*argument++, out);
        }
    }
    fclose(out);
    return expanded;
}

static bool has_placeholder(const char *argument, const Space *space) {
    for (; *argument != '\0'; argument++) {
        if (placeholder_at(argument, space) != NULL) {
            return true;
        }
    }
    return false;
}

// Scripts are full of braces, so only "{word}" alone or after "=" is taken for a misspelling.
static bool check_spelling(const char *argument, const Space *space, Error *error) {
    const char *open = strrchr(argument, '{');
    if (open == NULL || strchr(argument, ' ') != NULL || (open > argument && open[-1] != '=') ||
        placeholder_at(open, space) != NULL) {
        return true;
    }
    size_t length = strspn(open + 1, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_");
    length += strspn(open + 1 + length, "0123456789");
    if (length == 0 || !text_equal(open + 1 + length, "}")) {
        return true;
    }
    const char *names[SPACE_MAX_PARAMETERS + 1] = {0};
    for (int i = 0; i < space->count; i++) {
        names[i] = space->parameters[i].name;
    }
    char *name = text_format("%.*s", (int)length, open + 1);
    text_unknown("parameter", name, names, error);
    free(name);
    return error_context(error, "model.run");
}

static bool validate(const Experiment *experiment, Error *error) {
    CommandSettings command = command_settings(experiment->model);
    if (cJSON_GetArraySize(command.run) == 0 || command.run->child->valuestring[0] == '\0') {
        return error_usage(error, "model.run: expected a program and its arguments");
    }
    const char *program = command.run->child->valuestring;
    const char *space = strchr(program, ' ');
    if (space != NULL && strchr(program, '/') == NULL) {
        return error_usage(error,
                           "model.run: no shell splits \"%s\"; list the program and each argument "
                           "apart, as in [\"python3\", \"train.py\"]",
                           program);
    }
    const cJSON *argument;
    cJSON_ArrayForEach(argument, command.run) {
        if (command.persistent && has_placeholder(argument->valuestring, &experiment->space)) {
            return error_usage(error,
                               "model.run: \"%s\" names a parameter, but a persistent command "
                               "starts only once and reads its parameters from standard input",
                               argument->valuestring);
        }
        if (!check_spelling(argument->valuestring, &experiment->space, error)) {
            return false;
        }
    }
    return true;
}

static cJSON *copy_model(const Experiment *experiment) {
    return memory_check(cJSON_Duplicate(experiment->model, true));
}

const ModelType command_model = {
    .name = "command",
    .settings = settings,
    .data = no_data,
    .takes_any_parameter = true,
    .validate = validate,
    .command = copy_model,
};
