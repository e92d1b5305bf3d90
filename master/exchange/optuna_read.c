#include "master/exchange/optuna.h"

#include "common/base/json.h"
#include "common/base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_JOURNAL_BYTES = 1 << 30 };

// Studies and trials are each the operation that created them, with the later ones merged in. Their
// ids are their positions.
typedef struct {
    cJSON **items;
    int count;
    size_t capacity;
} OperationList;

typedef struct {
    OperationList studies, trials;
} JournalReplay;

static cJSON *operations_add(OperationList *list, const cJSON *operation) {
    list->items = memory_reserve(list->items, &list->capacity, list->count + 1, sizeof(cJSON *));
    return list->items[list->count++] = cJSON_Duplicate(operation, true);
}

static void operations_free(OperationList *list) {
    for (int i = 0; i < list->count; i++) {
        cJSON_Delete(list->items[i]);
    }
    free(list->items);
}

static double number_in(const cJSON *object, const char *key) {
    return cJSON_GetNumberValue(json_get(object, key));
}

static const char *text_in(const cJSON *object, const char *key) {
    const char *text = cJSON_GetStringValue(json_get(object, key));
    return text ? text : "";
}

// NULL if it never existed or was deleted.
static cJSON *operations_find(const OperationList *list, const cJSON *operation, const char *key) {
    double id = number_in(operation, key);
    return id >= 0 && id < list->count ? list->items[(int)id] : NULL;
}

static int find_study(const JournalReplay *journal, const char *name) {
    for (int i = 0; i < journal->studies.count; i++) {
        const cJSON *study = journal->studies.items[i];
        if (study && text_equal(text_in(study, "study_name"), name)) {
            return i;
        }
    }
    return -1;
}

static void set_copy(cJSON *object, const char *key, const cJSON *value) {
    if (value) {
        json_set(object, key, cJSON_Duplicate(value, true));
    }
}

static void merge(cJSON *object, const cJSON *members) {
    for (const cJSON *member = cJSON_IsObject(members) ? members->child : NULL; member;
         member = member->next) {
        set_copy(object, member->string, member);
    }
}

// A choice is stored as its position among the distribution's choices.
static void set_parameter(cJSON *trial, const char *name, const cJSON *value, const char *text) {
    cJSON *distribution = json_restore(text);
    const cJSON *choices = json_get(json_get(distribution, "attributes"), "choices");
    if (choices) {
        value = cJSON_IsNumber(value) ? cJSON_GetArrayItem(choices, value->valueint) : NULL;
    }
    set_copy(json_get(trial, "params"), name, value);
    cJSON_Delete(distribution);
}

static void create_trial(JournalReplay *journal, const cJSON *operation) {
    cJSON *trial = operations_add(&journal->trials, operation);
    json_set(trial, "params", cJSON_CreateObject());
    json_set(trial, "user_attrs", cJSON_CreateObject());
    merge(json_get(trial, "user_attrs"), json_get(operation, "user_attrs"));
    const cJSON *distributions = json_get(operation, "distributions");
    const cJSON *value;
    cJSON_ArrayForEach(value, json_get(operation, "params")) {
        if (value->string) {
            set_parameter(trial, value->string, value, text_in(distributions, value->string));
        }
    }
    cJSON_DeleteItemFromObjectCaseSensitive(trial, "distributions");
}

static TrialState state_of(const cJSON *trial) {
    double state = number_in(trial, "state");
    if (state == OPTUNA_COMPLETE || state == OPTUNA_PRUNED) {
        return state == OPTUNA_COMPLETE ? TRIAL_COMPLETE : TRIAL_PRUNED;
    }
    return state == OPTUNA_FAILED ? TRIAL_FAILED : TRIAL_RUNNING;
}

static void update_trial(cJSON *trial, int code, const cJSON *operation) {
    if (code == OPTUNA_SET_PARAMETER) {
        set_parameter(trial, text_in(operation, "param_name"),
                      json_get(operation, "param_value_internal"),
                      text_in(operation, "distribution"));
    } else if (code == OPTUNA_SET_TRIAL_USER_ATTRIBUTE) {
        merge(json_get(trial, "user_attrs"), json_get(operation, "user_attr"));
    } else if (code == OPTUNA_SET_STATE_AND_VALUES) {
        set_copy(trial, "state", json_get(operation, "state"));
        set_copy(trial, "values", json_get(operation, "values"));
    }
}

// Optuna logs operations that turn out to be void, such as a second worker's creating the study.
static void apply(JournalReplay *journal, int code, const cJSON *operation) {
    cJSON *study = operations_find(&journal->studies, operation, "study_id");
    cJSON *trial = operations_find(&journal->trials, operation, "trial_id");
    if (code == OPTUNA_CREATE_STUDY && find_study(journal, text_in(operation, "study_name")) < 0) {
        operations_add(&journal->studies, operation);
    } else if (study && code == OPTUNA_DELETE_STUDY) {
        journal->studies.items[(int)number_in(operation, "study_id")] = NULL;
        cJSON_Delete(study);
    } else if (study && code == OPTUNA_SET_STUDY_SYSTEM_ATTRIBUTE) {
        merge(study, json_get(operation, "system_attr"));
    } else if (study && code == OPTUNA_CREATE_TRIAL) {
        create_trial(journal, operation);
    } else if (trial && !trial_is_finished(state_of(trial))) {
        update_trial(trial, code, operation);
    }
}

// Python writes NaN and Infinity, which JSON lacks. Each becomes an empty array, which is no
// number.
static void blank_non_numbers(char *line) {
    static const char *const words[] = {"NaN", "-Infinity", "Infinity"};
    bool quoted = false;
    for (char *at = line; *at; at += *at == '\\' && at[1] ? 2 : 1) {
        quoted ^= *at == '"';
        for (int i = 0; !quoted && i < COUNT_OF(words); i++) {
            if (*at == words[i][0] && text_starts_with(at, words[i])) {
                memset(at, ' ', strlen(words[i]));
                at[0] = '[';
                at[1] = ']';
            }
        }
    }
}

static bool replay(JournalReplay *journal, char *text, Error *error) {
    for (int number = 1; text; number++) {
        char *line = strsep(&text, "\n");
        blank_non_numbers(line);
        cJSON *operation = cJSON_ParseWithOpts(line, NULL, true);
        const cJSON *code = json_get(operation, "op_code");
        // The last line may be one that Optuna is still writing.
        bool ok = cJSON_IsNumber(code) || !line[strspn(line, " \t\r")] ||
                  (!text && !operation && number > 1);
        if (cJSON_IsNumber(code)) {
            apply(journal, code->valueint, operation);
        }
        cJSON_Delete(operation);
        if (!ok) {
            return error_usage(error, "line %d: expected an operation of an Optuna journal",
                               number);
        }
    }
    return true;
}

static int choose_study(const JournalReplay *journal, const char *name, Error *error) {
    int chosen = find_study(journal, name);
    if (chosen >= 0) {
        return chosen;
    }
    const char **names = memory_new(journal->studies.count + 1, sizeof(char *));
    int count = 0;
    for (int i = 0; i < journal->studies.count; i++) {
        if (journal->studies.items[i]) {
            names[count++] = text_in(journal->studies.items[i], "study_name");
            chosen = i;
        }
    }
    if (count > 1) {
        char *list = text_alternatives(names);
        error_set(error, ERROR_USAGE,
                  "it holds several studies; give the experiment the name of one: %.1000s", list);
        free(list);
    } else if (count == 0) {
        error_set(error, ERROR_USAGE, "it holds no study");
    }
    free(names);
    return count == 1 ? chosen : -1;
}

// The position among the study's values of the one with this name, or -1.
static int find_value(const cJSON *study, const char *metric) {
    int position = 0;
    const cJSON *name;
    cJSON_ArrayForEach(name, json_get(study, OPTUNA_METRIC_NAMES)) {
        if (cJSON_IsString(name) && text_equal(name->valuestring, metric)) {
            return position;
        }
        position++;
    }
    return -1;
}

static double value_at(const cJSON *trial, int position) {
    const cJSON *values = json_get(trial, "values");
    return cJSON_GetNumberValue(cJSON_IsArray(values) ? cJSON_GetArrayItem(values, position)
                                                      : json_get(trial, "value"));
}

// By name among the values and then the user attributes, or else by position among the values.
static bool read_outcome(const cJSON *study, const cJSON *trial, const Goals *goals, int outcome,
                         Metrics *metrics, Error *error) {
    const char *metric = goals_outcome_metric(goals, outcome);
    const cJSON *directions = json_get(study, "directions");
    int named = find_value(study, metric);
    double value =
        named >= 0 ? value_at(trial, named) : number_in(json_get(trial, "user_attrs"), metric);
    if (named < 0 && isnan(value) && outcome < goals->objective_count &&
        cJSON_GetArraySize(directions) == goals->objective_count) {
        bool maximized =
            cJSON_GetNumberValue(cJSON_GetArrayItem(directions, outcome)) == OPTUNA_MAXIMIZE;
        value = value_at(trial, outcome);
        if (!isnan(value) && maximized != goals->objectives[outcome].maximize) {
            return error_usage(error,
                               "its objective %d goes the other way from \"%s\", so they are not "
                               "the same quantity",
                               outcome + 1, metric);
        }
    }
    if (!metrics_has(metrics, metric)) {
        metrics_set(metrics, metric, value);
    }
    return true;
}

static bool import_trials(const JournalReplay *journal, Importer *importer, Error *error) {
    int id = choose_study(journal, importer->experiment->name, error);
    const Goals *goals = &importer->experiment->goals;
    for (int i = 0; id >= 0 && i < journal->trials.count; i++) {
        const cJSON *record = journal->trials.items[i];
        if (number_in(record, "study_id") != id) {
            continue;
        }
        StoredTrial trial = {.state = state_of(record), .parameters = json_get(record, "params")};
        for (int outcome = 0; outcome < goals_outcome_count(goals); outcome++) {
            if (!read_outcome(journal->studies.items[id], record, goals, outcome, &trial.metrics,
                              error)) {
                return false;
            }
        }
        importer_add(importer, &trial);
    }
    return id >= 0;
}

bool optuna_read(Importer *importer, const char *path, Error *error) {
    char *text = file_read(path, MAX_JOURNAL_BYTES, NULL, error);
    if (!text) {
        return false;
    }
    JournalReplay journal = {0};
    bool ok = replay(&journal, text, error) && import_trials(&journal, importer, error);
    operations_free(&journal.studies);
    operations_free(&journal.trials);
    free(text);
    return ok || error_context(error, "%s", path);
}
