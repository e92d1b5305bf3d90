// The arguments and variables with which the user's program is started for a trial.
#include "common/base/json.h"
#include "common/experiment/value_text.h"
#include "model/command.h"

#include <stdlib.h>
#include <string.h>

enum { TRIAL_DIR, TRIAL_NUMBER, TRIAL_SEED, TRIAL_CONFIG };

const char *const command_trial_placeholders[] = {"trial.dir", "trial.number", "trial.seed",
                                                  "trial.config", NULL};

static bool starts_with_placeholder(const char *text, const char *name) {
    return text[0] == '{' && text_starts_with(text + 1, name) && text[1 + strlen(name)] == '}';
}

const char *command_placeholder_at(const char *text, const Space *space) {
    for (int i = 0; text[0] == '{' && i < space->count; i++) {
        if (starts_with_placeholder(text, space->parameters[i].name)) {
            return space->parameters[i].name;
        }
    }
    const char *const *name = command_trial_placeholders;
    while (*name != NULL && !starts_with_placeholder(text, *name)) {
        name++;
    }
    return *name;
}

static bool texts_use(const cJSON *texts, const char *name) {
    const cJSON *item;
    cJSON_ArrayForEach(item, texts) {
        for (const char *text = cJSON_GetStringValue(item); text && *text != '\0'; text++) {
            if (starts_with_placeholder(text, name)) {
                return true;
            }
        }
    }
    return false;
}

bool command_uses(const CommandSettings *command, const char *name) {
    return texts_use(command->run, name) || texts_use(command->env, name);
}

static char *placeholder_value(const char *name, const Space *space, const TrialValues *trial) {
    if (space_find(space, name) >= 0) {
        const cJSON *value = json_get(trial->parameters, name);
        return value ? value_argument(value) : text_copy("");
    }
    switch (text_find(command_trial_placeholders, name)) {
    case TRIAL_NUMBER:
        return text_format("%d", trial->number);
    case TRIAL_SEED:
        return text_format("%u", trial->seed);
    case TRIAL_CONFIG:
        return text_copy(trial->config);
    default:
        return text_copy(trial->dir);
    }
}

static char *expand(const char *text, const Space *space, const TrialValues *trial) {
    char *expanded;
    size_t length;
    FILE *out = text_stream(&expanded, &length);
    while (*text != '\0') {
        const char *name = trial ? command_placeholder_at(text, space) : NULL;
        if (name != NULL) {
            char *value = placeholder_value(name, space, trial);
            fputs(value, out);
            free(value);
            text += strlen(name) + strlen("{}");
        } else {
            fputc(*text++, out);
        }
    }
    fclose(out);
    return expanded;
}

// Whether Hydra's override grammar reads it, without quotes, as this very text.
static bool is_plain_word(const char *text) {
    static const char *const keywords[] = {"true", "false", "null", "inf", "nan", NULL};
    const char *letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_/0123456789-.";
    bool could_be_number = text[strspn(text, "0123456789_.eE-")] == '\0';
    return !could_be_number && text[strspn(text, letters)] == '\0' &&
           text_find_any_case(keywords, text + (*text == '-')) < 0;
}

// Within quotes, backslashes are special only before a quote.
static void write_quoted(FILE *out, const char *text) {
    fputc('\'', out);
    for (; *text != '\0'; text++) {
        char next = text[strspn(text, "\\")];
        if (*text == '\'' || (*text == '\\' && (next == '\'' || next == '\0'))) {
            fputc('\\', out);
        }
        fputc(*text, out);
    }
    fputc('\'', out);
}

static void write_override_value(FILE *out, const cJSON *value) {
    if (cJSON_IsArray(value)) {
        fputc('[', out);
        for (const cJSON *item = value->child; item; item = item->next) {
            write_override_value(out, item);
            fputs(item->next ? "," : "", out);
        }
        fputc(']', out);
    } else if (cJSON_IsString(value) && !is_plain_word(value->valuestring)) {
        write_quoted(out, value->valuestring);
    } else {
        char *text = value_argument(value);
        fputs(text, out);
        free(text);
    }
}

static char *spell_override(const cJSON *parameter) {
    char *argument;
    size_t length;
    FILE *out = text_stream(&argument, &length);
    fprintf(out, "%s=", parameter->string);
    write_override_value(out, parameter);
    fclose(out);
    return argument;
}

static char *spell_option(const cJSON *parameter) {
    if (cJSON_IsTrue(parameter)) {
        return text_format("--%s", parameter->string);
    }
    char *value = value_argument(parameter);
    char *argument = text_format("--%s=%s", parameter->string, value);
    free(value);
    return argument;
}

void command_add_arguments(const CommandSettings *command, const Space *space,
                           const TrialValues *trial, StringList *arguments) {
    const cJSON *item;
    cJSON_ArrayForEach(item, command->run) {
        string_list_add(arguments, expand(item->valuestring, space, trial));
    }
    for (item = trial ? trial->parameters->child : NULL; item; item = item->next) {
        if (command->pass == PASS_OVERRIDES) {
            string_list_add(arguments, spell_override(item));
        } else if (command->pass == PASS_OPTIONS && !cJSON_IsFalse(item) && !cJSON_IsNull(item)) {
            string_list_add(arguments, spell_option(item));
        }
    }
}

void command_add_variables(const CommandSettings *command, const Space *space,
                           const TrialValues *trial, StringList *environment) {
    const cJSON *variable;
    cJSON_ArrayForEach(variable, command->env) {
        char *value = cJSON_IsString(variable) ? expand(variable->valuestring, space, trial)
                                               : value_argument(variable);
        string_list_add(environment, text_format("%s=%s", variable->string, value));
        free(value);
    }
}
