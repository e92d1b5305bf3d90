// Replays a journal. A study or trial is the operation that created it, with later ones merged in.
#include "master/exchange/optuna.h"

#include "common/base/json.h"
#include "common/base/text.h"
#include "master/exchange/optuna_records.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_JOURNAL_BYTES = 1 << 30 };

static double number_in(const cJSON *object, const char *key) {
    return cJSON_GetNumberValue(json_get(object, key));
}

static const char *text_in(const cJSON *object, const char *key) {
    const char *text = cJSON_GetStringValue(json_get(object, key));
    return text ? text : "";
}

// NULL if it never existed or was deleted.
static cJSON *find_record(const OptunaRecordList *list, const cJSON *operation, const char *key) {
    double id = number_in(operation, key);
    return id >= 0 && id < list->count ? list->items[(int)id] : NULL;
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

static void create_trial(OptunaRecords *journal, const cJSON *operation) {
    cJSON *trial = optuna_add_trial(journal, cJSON_Duplicate(operation, true));
    const cJSON *distributions = json_get(operation, "distributions");
    const cJSON *value;
    cJSON_ArrayForEach(value, json_get(operation, "params")) {
        if (value->string) {
            optuna_set_parameter(trial, value->string, cJSON_GetNumberValue(value),
                                 text_in(distributions, value->string));
        }
    }
    cJSON_DeleteItemFromObjectCaseSensitive(trial, "distributions");
}

static void update_trial(cJSON *trial, int code, const cJSON *operation) {
    if (code == OPTUNA_SET_PARAMETER) {
        optuna_set_parameter(trial, text_in(operation, "param_name"),
                             number_in(operation, "param_value_internal"),
                             text_in(operation, "distribution"));
    } else if (code == OPTUNA_SET_TRIAL_USER_ATTRIBUTE) {
        merge(json_get(trial, "user_attrs"), json_get(operation, "user_attr"));
    } else if (code == OPTUNA_SET_TRIAL_SYSTEM_ATTRIBUTE) {
        merge(json_get(trial, "system_attrs"), json_get(operation, "system_attr"));
    } else if (code == OPTUNA_SET_STATE_AND_VALUES) {
        set_copy(trial, "state", json_get(operation, "state"));
        set_copy(trial, "values", json_get(operation, "values"));
    }
}

// Optuna logs operations that turn out to be void, such as a second worker's creating the study.
static void apply(OptunaRecords *journal, int code, const cJSON *operation) {
    cJSON *study = find_record(&journal->studies, operation, "study_id");
    cJSON *trial = find_record(&journal->trials, operation, "trial_id");
    if (code == OPTUNA_CREATE_STUDY &&
        optuna_find_study(journal, text_in(operation, "study_name")) < 0) {
        optuna_add_study(journal, cJSON_Duplicate(operation, true));
    } else if (study && code == OPTUNA_DELETE_STUDY) {
        journal->studies.items[(int)number_in(operation, "study_id")] = NULL;
        cJSON_Delete(study);
    } else if (study && code == OPTUNA_SET_STUDY_SYSTEM_ATTRIBUTE) {
        merge(study, json_get(operation, "system_attr"));
    } else if (study && code == OPTUNA_CREATE_TRIAL) {
        create_trial(journal, operation);
    } else if (trial && !trial_is_finished(optuna_trial_state(trial))) {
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

static bool replay(OptunaRecords *journal, char *text, Error *error) {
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

bool optuna_read_journal(Importer *importer, const char *path, Error *error) {
    char *text = file_read(path, MAX_JOURNAL_BYTES, NULL, error);
    if (!text) {
        return false;
    }
    OptunaRecords journal = {0};
    bool ok = replay(&journal, text, error) && optuna_import(&journal, importer, error);
    optuna_records_free(&journal);
    free(text);
    return ok || error_context(error, "%s", path);
}
