#include "common/experiment/experiment.h"

#include "common/base/file.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/experiment/experiment_check.h"
#include "common/experiment/override.h"
#include "common/experiment/rules.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { EXPERIMENT_MAX_BYTES = 4 << 20, DEFAULT_TRIALS = 100, MAX_MODEL_TYPES = 16 };

const char *const surrogate_names[] = {"auto", "gp", "forest", "random", NULL};
const char *const pruner_names[] = {"none", "asha", "median", "auto", NULL};

const Setting search_settings[] = {
    {SETTING(SearchSettings, surrogate, SETTING_CHOICE), .choices = surrogate_names,
     .help = "What proposes configurations (default auto)."},
    {SETTING(SearchSettings, trials, SETTING_INT), .low = 1, .high = 1e9,
     .help = "Complete, pruned and failed trials, over all resumptions (default 100, or no limit "
             "if time or steps is set)."},
    {SETTING(SearchSettings, steps, SETTING_INT), .low = 1, .high = 2e9,
     .help = "The budget in reported steps, over all trials and resumptions (default: no limit)."},
    {SETTING(SearchSettings, cost, SETTING_TEXT),
     .help = "A metric, usually seconds, that the search spends sparingly (default: none)."},
    {SETTING(SearchSettings, time, SETTING_DURATION), .low = 0.001, .high = 1e9,
     .help = "The time budget of each start (default: no limit)."},
    {SETTING(SearchSettings, target, SETTING_OBJECT),
     .help = "Values of objectives, by name: stop once a complete, feasible trial reaches them."},
    {SETTING(SearchSettings, patience, SETTING_INT), .low = 1, .high = 1e9,
     .help = "Stop after this many trials without a better best result or front."},
    {SETTING(SearchSettings, trial_time, SETTING_DURATION), .low = 0.001, .high = 1e9,
     .help = "A trial that runs longer fails (default: no limit)."},
    {SETTING(SearchSettings, pruner, SETTING_CHOICE), .choices = pruner_names,
     .help = "What stops unpromising trials early; auto is recommended (default none)."},
    {SETTING(SearchSettings, prune_after, SETTING_INT), .low = 1, .high = 1e9,
     .help = "The first step at which a trial may be pruned (default 1)."},
    {SETTING(SearchSettings, threads, SETTING_INT), .low = 1, .high = 1024,
     .help = "The cores of one trial (default: its worker's share of the host)."},
    {SETTING(SearchSettings, gpus, SETTING_FLOAT), .low = 0, .high = 64,
     .help = "The GPUs of one trial: 1, 2, or 0.25 for four trials on one (default: none are "
             "handed out)."},
    {SETTING(SearchSettings, grace, SETTING_DURATION), .low = 0, .high = 1e6,
     .help = "The time that an interrupted trial has to save, between SIGTERM and SIGKILL "
             "(default 20s)."},
    {SETTING(SearchSettings, keep_folders, SETTING_INT), .low = 1, .high = 1e9,
     .help = "Keep only the folders of this many best trials and of the Pareto front (default: "
             "keep all)."},
    {SETTING(SearchSettings, heartbeat_timeout, SETTING_DURATION), .low = 2, .high = 1e6,
     .help = "A worker that is silent for this long is lost, and its trial goes to another "
             "(default 15s)."},
    {SETTING(SearchSettings, retries, SETTING_INT), .low = 0, .high = 100,
     .help = "How many more times a failed trial is run (default 0)."},
    {SETTING(SearchSettings, initial, SETTING_OBJECTS),
     .help = "Configurations to try first; the search chooses the parameters that they omit."},
    {SETTING(SearchSettings, warm_start, SETTING_PATHS),
     .help = "Earlier results to learn from: wfhps stores, Optuna's databases or journals, "
             "DeepHyper's results, or CSV files."},
    {0},
};

typedef struct {
    const char *schema, *name, *folder;
    int seed;
    const cJSON *model, *data, *space, *rules, *objectives, *constraints, *search;
} Sections;

const Setting experiment_settings[] = {
    {.name = "$schema",
     .type = SETTING_TEXT,
     .offset = offsetof(Sections, schema),
     .help = "Where an editor finds the JSON Schema; wfhps ignores it."},
    {SETTING(Sections, name, SETTING_TEXT),
     .help = "Names the default store (default: the file's name)."},
    {SETTING(Sections, seed, SETTING_INT), .low = 0, .high = INT_MAX,
     .help = "Decides the data split, the proposals and each trial's seed (default 1)."},
    {SETTING(Sections, folder, SETTING_PATH),
     .help = "Where relative paths and commands start (default: the file's folder)."},
    {SETTING(Sections, model, SETTING_OBJECT), .flags = SETTING_REQUIRED,
     .help = "What to train: its type and its fixed settings."},
    {SETTING(Sections, data, SETTING_OBJECT), .help = "What the model learns from."},
    {SETTING(Sections, space, SETTING_OBJECT), .help = "The parameters to search, by name."},
    {SETTING(Sections, rules, SETTING_TEXTS),
     .help = "SQL expressions over the parameters, which every proposal satisfies."},
    {SETTING(Sections, objectives, SETTING_OBJECT), .help = "The metrics to optimise, by name."},
    {SETTING(Sections, constraints, SETTING_OBJECT), .help = "Bounds on metrics, by name."},
    {SETTING(Sections, search, SETTING_OBJECT), .help = "The search's method and budget."},
    {0},
};

const Setting data_root_setting = {
    .name = "root",
    .type = SETTING_PATH,
    .help = "Where the data's relative paths start (default: the experiment's folder)."};

static void replace_string(cJSON *string, char *owned) {
    free(string->valuestring);
    string->valuestring = owned;
}

static void normalize_object(const Setting *table, cJSON *object, const char *folder);

static void normalize_item(const Setting *setting, cJSON *item, const char *folder) {
    if (setting->members) {
        normalize_object(setting->members, item, folder);
    } else if (cJSON_IsString(item) && setting_is_path(setting)) {
        const char *base = override_supplied(item) ? NULL : folder;
        bool is_pattern = setting->type == SETTING_PATTERNS;
        replace_string(item,
                       (is_pattern ? path_resolve_pattern : path_resolve)(base, item->valuestring));
    } else if (cJSON_IsString(item) && setting->choices) {
        int choice = text_find_any_case(setting->choices, item->valuestring);
        if (choice >= 0) {
            replace_string(item, text_copy(setting->choices[choice]));
        }
    }
}

// Gives each value its one form: lists for lone items, absolute paths, and choices as we spell
// them. Whatever is wrong stays as it is, for settings_read to report.
static void normalize_object(const Setting *table, cJSON *object, const char *folder) {
    for (; table && table->name && cJSON_IsObject(object); table++) {
        cJSON *value = json_get(object, table->name);
        if (value && setting_is_list(table) && !cJSON_IsArray(value)) {
            cJSON_DetachItemViaPointer(object, value);
            cJSON_AddItemToArray(cJSON_AddArrayToObject(object, table->name), value);
            normalize_item(table, value, folder);
        } else if (value && setting_is_list(table)) {
            for (cJSON *item = value->child; item; item = item->next) {
                normalize_item(table, item, folder);
            }
        } else if (value) {
            normalize_item(table, value, folder);
        }
    }
}

static bool find_type(Experiment *experiment, const ModelType *const *types, Error *error) {
    const char *names[MAX_MODEL_TYPES + 1] = {0};
    for (int i = 0; i < MAX_MODEL_TYPES && types[i]; i++) {
        names[i] = types[i]->name;
    }
    const Setting setting = {.type = SETTING_CHOICE, .choices = names};
    cJSON *name = json_get(experiment->model, "type");
    if (!name) {
        char *expected = text_alternatives(names);
        error_usage(error, "model.type: missing; expected %s", expected);
        free(expected);
        return false;
    }
    if (!setting_check(&setting, name, error)) {
        return error_context(error, "model.type");
    }
    normalize_item(&setting, name, NULL);
    experiment->type = types[text_find(names, name->valuestring)];
    return true;
}

static bool read_model(Experiment *experiment, Error *error) {
    const Setting *table = experiment->type->settings;
    normalize_object(table, json_get(experiment->json, "model"), experiment->folder);
    cJSON *fixed = experiment_trial_settings(experiment, NULL);
    bool ok = settings_read(table, fixed, "model", NULL, error);
    cJSON_Delete(fixed);
    return ok;
}

static bool read_data(Experiment *experiment, Error *error) {
    cJSON *data = json_get(experiment->json, "data");
    cJSON *root = cJSON_DetachItemFromObjectCaseSensitive(data, data_root_setting.name);
    bool ok = !root || setting_check(&data_root_setting, root, error) ||
              error_context(error, "data.root");
    if (ok && root) {
        normalize_item(&data_root_setting, root, experiment->folder);
    }
    if (ok) {
        normalize_object(experiment->type->data, data,
                         root ? root->valuestring : experiment->folder);
        ok = settings_read(experiment->type->data, data, "data", NULL, error);
    }
    cJSON_Delete(root);
    return ok;
}

static bool read_search(Experiment *experiment, Error *error) {
    cJSON *search = json_get(experiment->json, "search");
    normalize_object(search_settings, search, experiment->folder);
    experiment->search = (SearchSettings){.prune_after = 1, .grace = 20, .heartbeat_timeout = 15};
    if (!settings_read(search_settings, search, "search", &experiment->search, error)) {
        return false;
    }
    double gpus = experiment->search.gpus;
    if (gpus > 1 && gpus != (int)gpus) {
        return error_usage(error,
                           "search.gpus: expected a whole number, or a share of one GPU such "
                           "as 0.25, not %g",
                           gpus);
    }

    experiment->goals.cost = experiment->search.cost;
    if (experiment->search.trials == 0 && experiment->search.time == 0 &&
        experiment->search.steps == 0) {
        experiment->search.trials = DEFAULT_TRIALS;
    }
    return true;
}

static void add_if_missing(cJSON *object, const char *key, cJSON *value) {
    if (json_get(object, key)) {
        cJSON_Delete(value);
    } else {
        cJSON_AddItemToObject(object, key, value);
    }
}

// Writes out the defaults that depend on the file, so that the JSON stands without it.
static void fill_from_path(cJSON *json, const char *path) {
    char *absolute = path_resolve(NULL, path);
    char *folder = path_folder(absolute);
    char *stem = text_copy(path_name(path));
    char *extension = strrchr(stem, '.');
    if (extension && extension != stem) {
        *extension = '\0';
    }
    add_if_missing(json, "name", cJSON_CreateString(stem));
    add_if_missing(json, "folder", cJSON_CreateString(folder));
    add_if_missing(json, "data", cJSON_CreateObject());
    normalize_object(experiment_settings, json, folder);
    free(stem);
    free(folder);
    free(absolute);
}

static bool read_sections(Experiment *experiment, const char *const *overrides,
                          const ModelType *const *types, Error *error) {
    if (!cJSON_IsObject(experiment->json)) {
        return setting_refuse("an object", experiment->json, error);
    }
    for (; overrides && *overrides; overrides++) {
        if (!override_apply(experiment->json, *overrides, error)) {
            return false;
        }
    }
    fill_from_path(experiment->json, experiment->source);
    Sections sections = {.seed = 1};
    if (!settings_read(experiment_settings, experiment->json, "", &sections, error)) {
        return false;
    }
    if (!*sections.name || strchr(sections.name, '/')) {
        return error_usage(error, "name: must not be empty or hold a \"/\", as it names a file");
    }
    experiment->name = sections.name;
    experiment->folder = text_copy(sections.folder);
    experiment->seed = sections.seed;
    experiment->model = sections.model;
    experiment->data = sections.data;
    if (types && !(find_type(experiment, types, error) && read_model(experiment, error) &&
                   read_data(experiment, error))) {
        return false;
    }
    return space_parse(&experiment->space, sections.space, error) &&
           rules_parse(&experiment->space, sections.rules, error) &&
           goals_parse(&experiment->goals, sections.objectives, sections.constraints, error) &&
           read_search(experiment, error) && experiment_check_sections(experiment, error);
}

// Takes ownership of `json`.
static Experiment *experiment_build(cJSON *json, const char *source, const char *const *overrides,
                                    const ModelType *const *types, Error *error) {
    Experiment *experiment = memory_new(1, sizeof(Experiment));
    experiment->json = json;
    experiment->source = text_copy(source);
    if (read_sections(experiment, overrides, types, error)) {
        return experiment;
    }
    error_usage(error, "%s: %s", source, error->message);
    experiment_free(experiment);
    return NULL;
}

static char *spell_arguments(const char *path, const char *const *overrides) {
    char *words = text_shell_word(path);
    for (int i = 0; overrides && overrides[i]; i++) {
        char *word = text_shell_word(overrides[i]);
        char *longer = text_format("%s --set %s", words, word);
        free(word);
        free(words);
        words = longer;
    }
    return words;
}

Experiment *experiment_load(const char *path, const char *const *overrides,
                            const ModelType *const *types, Error *error) {
    cJSON *json = json_read_file(path, EXPERIMENT_MAX_BYTES, error);
    Experiment *experiment = json ? experiment_build(json, path, overrides, types, error) : NULL;
    if (experiment) {
        experiment->arguments = spell_arguments(path, overrides);
    }
    return experiment;
}

char *experiment_save(const Experiment *experiment) {
    return json_print(experiment->json);
}

Experiment *experiment_restore(const char *saved, const ModelType *const *types, Error *error) {
    cJSON *json = json_parse(saved, strlen(saved), error);
    return json ? experiment_build(json, "experiment", NULL, types, error) : NULL;
}

void experiment_free(Experiment *experiment) {
    if (experiment) {
        space_free(&experiment->space);
        cJSON_Delete(experiment->json);
        free(experiment->folder);
        free(experiment->source);
        free(experiment->arguments);
        free(experiment);
    }
}

bool experiment_learns_space(const Experiment *experiment) {
    return experiment->space.count == 0 && experiment->type && experiment->type->learns_space;
}

bool experiment_take_learned_space(Experiment *experiment, const char *text, Error *error) {
    cJSON *space = json_parse(text, strlen(text), error);
    if (!space) {
        return false;
    }
    space_free(&experiment->space);
    json_set(experiment->json, "space", space);
    // Those were never checked against a space.
    cJSON_DeleteItemFromObjectCaseSensitive(json_get(experiment->json, "search"), "initial");
    experiment->search.initial = NULL;
    return space_parse(&experiment->space, space, error);
}

bool experiment_is_built_in(const Experiment *experiment) {
    if (experiment->type != NULL) {
        return experiment->type->evaluate != NULL;
    }
    const char *name = cJSON_GetStringValue(json_get(experiment->model, "type"));
    return name != NULL && !text_equal(name, "command") && !text_equal(name, "python");
}

bool experiment_resumes(const Experiment *experiment) {
    return cJSON_IsTrue(json_get(experiment->model, "resumes"));
}

cJSON *experiment_trial_settings(const Experiment *experiment, const cJSON *parameters) {
    cJSON *settings = memory_check(cJSON_Duplicate(experiment->model, true));
    cJSON_DeleteItemFromObjectCaseSensitive(settings, "type");
    for (const cJSON *value = parameters ? parameters->child : NULL; value; value = value->next) {
        json_set(settings, value->string, cJSON_Duplicate(value, true));
    }
    return settings;
}
