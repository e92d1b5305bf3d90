// Loads the experiment that a command names, as it is written or as a stored search had it.
#include "cli/command.h"
#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "master/results/results.h"
#include "model/registry/registry.h"

#include <stdlib.h>
#include <string.h>
#include <wordexp.h>

// Most commands take a store where these take an experiment, so the two get mixed up.
static Experiment *load(const char *path, const char *const *overrides, Error *error) {
    Experiment *experiment = experiment_load(path, overrides, model_types, error);
    Error not_a_store;
    Results *results = experiment ? NULL : results_open(path, &not_a_store);
    if (results) {
        const char *arguments = results_experiment(results)->arguments;
        error_usage(error, "%s is a store, and this command takes an experiment file%s%s", path,
                    arguments ? "; its search had " : "", arguments ? arguments : "");
        results_close(results);
    }
    return experiment;
}

Experiment *invocation_load_experiment(const Invocation *invocation, Error *error) {
    return load(invocation->operands[0], invocation->overrides, error);
}

void keep_stored_method(Experiment *experiment, const char *store) {
    const char *released = experiment->type->released_settings;
    Error no_store;
    Results *results = released ? results_open(store, &no_store) : NULL;
    if (results && results_created_format(results) == 1) {
        cJSON *settings = json_restore(released);
        for (const cJSON *setting = settings->child; setting; setting = setting->next) {
            json_set(json_get(experiment->json, "model"), setting->string,
                     cJSON_Duplicate(setting, true));
        }
        cJSON_Delete(settings);
        log_note("%s keeps the model's defaults of version 0.1, which it began with.", store);
    }
    results_close(results);
}

static const char *file_name(const char *path) {
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static bool is_given_anew(const char *override, const char *const *given) {
    size_t key = strcspn(override, "=") + 1;
    for (; given && *given; given++) {
        if (strncmp(*given, override, key) == 0) {
            return true;
        }
    }
    return false;
}

// `words` are the search's experiment file, then "--set" and an override in turn.
static Experiment *load_with(const Invocation *invocation, const wordexp_t *words, Error *error) {
    size_t given = 0, count = 0;
    while (invocation->overrides && invocation->overrides[given]) {
        given++;
    }
    const char **overrides = memory_new(words->we_wordc + given + 1, sizeof *overrides);
    for (size_t i = 2; i < words->we_wordc; i += 2) {
        if (!is_given_anew(words->we_wordv[i], invocation->overrides)) {
            char *word = text_shell_word(words->we_wordv[i]);
            log_note("As in the search: --set %s", word);
            free(word);
            overrides[count++] = words->we_wordv[i];
        }
    }
    for (size_t i = 0; i < given; i++) {
        overrides[count++] = invocation->overrides[i];
    }
    Experiment *experiment = load(invocation->operands[0], overrides, error);
    free(overrides);
    return experiment;
}

Experiment *invocation_load_as_searched(const Invocation *invocation, const char *store,
                                        Error *error) {
    Results *results = results_open(store, error);
    if (!results) {
        return NULL;
    }
    const char *arguments = results_experiment(results)->arguments;
    wordexp_t words;
    bool is_split = arguments && wordexp(arguments, &words, WRDE_NOCMD) == 0;
    results_close(results);
    // Options that were meant for another file may not fit this one.
    bool is_same_file =
        is_split && words.we_wordc > 0 &&
        text_equal(file_name(words.we_wordv[0]), file_name(invocation->operands[0]));
    Experiment *experiment = is_same_file ? load_with(invocation, &words, error)
                                          : invocation_load_experiment(invocation, error);
    if (is_split) {
        wordfree(&words);
    }
    if (experiment) {
        keep_stored_method(experiment, store);
    }
    return experiment;
}
