// The mistakes in a `command` model that can be seen before it runs.
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/experiment/experiment.h"
#include "model/command.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define DIGITS "0123456789"

enum { MAX_SCRIPT_SIZE = 4 << 20 };

typedef struct {
    const char *names[SPACE_MAX_PARAMETERS + 8];
} PlaceholderNames;

static PlaceholderNames list_placeholders(const Space *space) {
    PlaceholderNames known = {0};
    for (int i = 0; i < space->count; i++) {
        known.names[i] = space->parameters[i].name;
    }
    for (int i = 0; command_trial_placeholders[i] != NULL; i++) {
        known.names[space->count + i] = command_trial_placeholders[i];
    }
    return known;
}

// Scripts are full of braces, so only "{word}" alone or after "=" is refused as a misspelling.
static bool check_spelling(const char *argument, const Space *space, Error *error) {
    const char *open = strrchr(argument, '{');
    if (open == NULL || strchr(argument, ' ') != NULL || (open > argument && open[-1] != '=') ||
        command_placeholder_at(open, space) != NULL) {
        return true;
    }
    size_t length = strspn(open + 1, LETTERS);
    length += strspn(open + 1 + length, DIGITS);
    if (length == 0 || !text_equal(open + 1 + length, "}")) {
        return true;
    }
    char *name = text_format("%.*s", (int)length, open + 1);
    PlaceholderNames known = list_placeholders(space);
    text_unknown("parameter", name, known.names, error);
    free(name);
    return error_context(error, "model.run");
}

static bool check_persistent(const CommandSettings *command, const Space *space, Error *error) {
    const char *cause = "a persistent command starts only once, and reads each trial's parameters "
                        "and folder from standard input";
    if (command->pass != PASS_NONE) {
        return error_usage(error, "model.pass: %s", cause);
    }
    PlaceholderNames known = list_placeholders(space);
    for (const char *const *name = known.names; *name != NULL; name++) {
        if (command_uses(command, *name)) {
            bool in_run = command_uses(&(CommandSettings){.run = command->run}, *name);
            return error_usage(error, "model.%s: {%s} has no value, since %s",
                               in_run ? "run" : "env", *name, cause);
        }
    }
    return true;
}

bool command_validate_variables(const cJSON *env, Error *error) {
    const cJSON *variable;
    cJSON_ArrayForEach(variable, env) {
        const char *name = variable->string;
        if (*name == '\0' || strchr(name, '=') != NULL) {
            return error_usage(error, "model.env: \"%s\" is not the name of a variable", name);
        }
        if (!cJSON_IsString(variable) && !cJSON_IsNumber(variable) && !cJSON_IsBool(variable)) {
            setting_refuse("a text or a number", variable, error);
            return error_context(error, "model.env.%s", name);
        }
    }
    return true;
}

bool command_validate(const Experiment *experiment, Error *error) {
    CommandSettings command = command_settings(experiment->model);
    if (cJSON_GetArraySize(command.run) == 0 || command.run->child->valuestring[0] == '\0') {
        return error_usage(error, "model.run: expected a program and its arguments");
    }
    const char *program = command.run->child->valuestring;
    if (strchr(program, ' ') != NULL && strchr(program, '/') == NULL) {
        return error_usage(error,
                           "model.run: no shell splits \"%s\"; list the program and each argument "
                           "apart, as in [\"python3\", \"train.py\"]",
                           program);
    }
    if (command.persistent && !check_persistent(&command, &experiment->space, error)) {
        return false;
    }
    const cJSON *argument;
    cJSON_ArrayForEach(argument, command.run) {
        if (!check_spelling(argument->valuestring, &experiment->space, error)) {
            return false;
        }
    }
    return command_validate_variables(command.env, error);
}

// `written` is what stands between the braces. In a script, only a near miss is worth a warning.
static void warn_of_unknown(const char *key, const char *written, bool in_script,
                            const Space *space) {
    PlaceholderNames known = list_placeholders(space);
    char *name = text_format("%.*s", (int)strcspn(written, ":!"), written);
    const char *nearest = text_nearest(name, known.names);
    char *hint = NULL;
    if (text_find(known.names, name) >= 0) {
        hint = text_format("a placeholder takes no format, so write {%s}", name);
    } else if (nearest != NULL) {
        hint = text_format("did you mean {%s}?", nearest);
    } else if (text_starts_with(name, "trial") || !in_script) {
        hint = text_copy("it is no parameter, and a trial's own are {trial.number}, {trial.dir}, "
                         "{trial.seed} and {trial.config}");
    }
    if (hint != NULL) {
        log_warning("%s: every trial gets {%s} as it stands; %s", key, written, hint);
    }
    free(hint);
    free(name);
}

static void warn_of_misspellings(const char *key, const cJSON *texts, const Space *space) {
    StringList seen = {0};
    const cJSON *item;
    cJSON_ArrayForEach(item, texts) {
        const char *text = cJSON_IsString(item) ? item->valuestring : "";
        for (const char *open = text; (open = strchr(open, '{')) != NULL; open++) {
            size_t length = strspn(open + 1, LETTERS DIGITS ".-:!");
            if (strspn(open + 1, LETTERS) == 0 || open[1 + length] != '}' ||
                (open > text && open[-1] == '$') || command_placeholder_at(open, space) != NULL) {
                continue;
            }
            char *written = text_format("%.*s", (int)length, open + 1);
            if (seen.count == 0 || text_find((const char *const *)seen.items, written) < 0) {
                warn_of_unknown(key, written, strchr(text, ' ') != NULL, space);
            }
            string_list_add(&seen, written);
        }
    }
    string_list_free(&seen);
}

static bool script_reads_variable(const char *folder, const char *argument) {
    char *path = path_resolve(folder, argument);
    struct stat status;
    size_t size;
    Error ignored;
    char *script =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= MAX_SCRIPT_SIZE
            ? file_read(path, MAX_SCRIPT_SIZE, &size, &ignored)
            : NULL;
    bool reads = script != NULL && memmem(script, size, "WFHPS_PARAMS", strlen("WFHPS_PARAMS"));
    free(script);
    free(path);
    return reads;
}

static bool passes_every_parameter(const CommandSettings *command, const Experiment *experiment) {
    bool passes = command->persistent || command->pass != PASS_NONE ||
                  (command_uses(command, "trial.config") &&
                   space_find(&experiment->space, "trial.config") < 0);
    for (const cJSON *item = command->run->child; item && !passes; item = item->next) {
        passes = strstr(item->valuestring, "WFHPS_PARAMS") != NULL ||
                 script_reads_variable(experiment->folder, item->valuestring);
    }
    return passes;
}

static void warn_of_unpassed(const CommandSettings *command, const Experiment *experiment) {
    const Space *space = &experiment->space;
    char *names;
    size_t length;
    FILE *out = text_stream(&names, &length);
    for (int i = 0; i < space->count; i++) {
        if (!command_uses(command, space->parameters[i].name)) {
            fprintf(out, "%s\"%s\"", ftell(out) > 0 ? ", " : "", space->parameters[i].name);
        }
    }
    fclose(out);
    if (length > 0 && !passes_every_parameter(command, experiment)) {
        log_warning("nothing passes %s to the program, unless it reads WFHPS_PARAMS; use a "
                    "placeholder in model.run or model.env, or set model.pass",
                    names);
    }
    free(names);
}

static void warn_of_empty_arguments(const CommandSettings *command, const Space *space) {
    for (int i = 0; i < space->count; i++) {
        const char *name = space->parameters[i].name;
        if (space->parameters[i].condition_count > 0 &&
            command_uses(&(CommandSettings){.run = command->run}, name)) {
            log_warning("model.run: {%s} is empty while that parameter is inactive, and most "
                        "programs refuse an empty argument; model.pass leaves it out instead",
                        name);
        }
    }
}

void command_log_warnings(const Experiment *experiment) {
    CommandSettings command = command_settings(experiment->model);
    warn_of_misspellings("model.run", command.run, &experiment->space);
    warn_of_misspellings("model.env", command.env, &experiment->space);
    warn_of_unpassed(&command, experiment);
    warn_of_empty_arguments(&command, &experiment->space);
}
