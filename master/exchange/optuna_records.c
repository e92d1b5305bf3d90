#include "master/exchange/optuna_records.h"

#include "common/base/json.h"
#include "common/base/text.h"
#include "master/exchange/optuna.h"

#include <math.h>
#include <stdlib.h>

static cJSON *add_record(OptunaRecordList *list, cJSON *record) {
    list->items = memory_reserve(list->items, &list->capacity, list->count + 1, sizeof(cJSON *));
    return list->items[list->count++] = memory_check(record);
}

static void free_list(OptunaRecordList *list) {
    for (int i = 0; i < list->count; i++) {
        cJSON_Delete(list->items[i]);
    }
    free(list->items);
}

void optuna_records_free(OptunaRecords *records) {
    free_list(&records->studies);
    free_list(&records->trials);
}

cJSON *optuna_add_study(OptunaRecords *records, cJSON *study) {
    return add_record(&records->studies, study);
}

cJSON *optuna_add_trial(OptunaRecords *records, cJSON *trial) {
    json_set(trial, "params", cJSON_CreateObject());
    static const char *const attributes[] = {"user_attrs", "system_attrs"};
    for (int i = 0; i < COUNT_OF(attributes); i++) {
        if (!cJSON_IsObject(json_get(trial, attributes[i]))) {
            json_set(trial, attributes[i], cJSON_CreateObject());
        }
    }
    return add_record(&records->trials, trial);
}

static const char *study_name(const cJSON *study) {
    const char *name = cJSON_GetStringValue(json_get(study, "study_name"));
    return name ? name : "";
}

void optuna_set_parameter(cJSON *trial, const char *name, double value, const char *distribution) {
    cJSON *parsed = json_restore(distribution);
    const cJSON *choices = json_get(json_get(parsed, "attributes"), "choices");
    cJSON *parameters = json_get(trial, "params");
    if (!choices && isfinite(value)) {
        json_set(parameters, name, cJSON_CreateNumber(value));
    } else if (value >= 0 && value < cJSON_GetArraySize(choices)) {
        json_set(parameters, name, cJSON_Duplicate(cJSON_GetArrayItem(choices, (int)value), true));
    }
    cJSON_Delete(parsed);
}

int optuna_find_study(const OptunaRecords *records, const char *name) {
    for (int i = 0; i < records->studies.count; i++) {
        const cJSON *study = records->studies.items[i];
        if (study && text_equal(study_name(study), name)) {
            return i;
        }
    }
    return -1;
}

TrialState optuna_trial_state(const cJSON *trial) {
    double state = cJSON_GetNumberValue(json_get(trial, "state"));
    if (state == OPTUNA_COMPLETE || state == OPTUNA_PRUNED) {
        return state == OPTUNA_COMPLETE ? TRIAL_COMPLETE : TRIAL_PRUNED;
    }
    return state == OPTUNA_FAILED ? TRIAL_FAILED : TRIAL_RUNNING;
}

static int choose_study(const OptunaRecords *records, const char *name, Error *error) {
    int chosen = optuna_find_study(records, name);
    if (chosen >= 0) {
        return chosen;
    }
    const char **names = memory_new(records->studies.count + 1, sizeof(char *));
    int count = 0;
    for (int i = 0; i < records->studies.count; i++) {
        if (records->studies.items[i]) {
            names[count++] = study_name(records->studies.items[i]);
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

// NaN unless the trial has a user attribute or a constraint of this name.
static double attribute_value(const cJSON *trial, const char *metric) {
    char *key = text_format("constraints:%s", metric);
    const cJSON *constraint = json_get(json_get(trial, "system_attrs"), key);
    free(key);
    return cJSON_GetNumberValue(constraint ? constraint
                                           : json_get(json_get(trial, "user_attrs"), metric));
}

// By name among the values and then the attributes, or else by position among the values.
static bool read_outcome(const cJSON *study, const cJSON *trial, const Goals *goals, int outcome,
                         Metrics *metrics, Error *error) {
    const char *metric = goals_outcome_metric(goals, outcome);
    const cJSON *directions = json_get(study, "directions");
    int named = find_value(study, metric);
    double value = named >= 0 ? value_at(trial, named) : attribute_value(trial, metric);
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

bool optuna_import(const OptunaRecords *records, Importer *importer, Error *error) {
    int id = choose_study(records, importer->experiment->name, error);
    const Goals *goals = &importer->experiment->goals;
    for (int i = 0; id >= 0 && i < records->trials.count; i++) {
        const cJSON *record = records->trials.items[i];
        if (cJSON_GetNumberValue(json_get(record, "study_id")) != id) {
            continue;
        }
        StoredTrial trial = {.state = optuna_trial_state(record),
                             .parameters = json_get(record, "params")};
        for (int outcome = 0; outcome < goals_outcome_count(goals); outcome++) {
            if (!read_outcome(records->studies.items[id], record, goals, outcome, &trial.metrics,
                              error)) {
                return false;
            }
        }
        importer_add(importer, &trial);
    }
    return id >= 0;
}
