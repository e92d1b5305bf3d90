// Optuna's studies and trials, from either of its storages, in the form that its journal gives
// them.
#pragma once

#include "master/exchange/importer.h"

// A record's id is its position. That of a deleted study is NULL.
typedef struct {
    cJSON **items;
    int count;
    size_t capacity;
} OptunaRecordList;

// Start from {0}. A study has "study_name", "directions" and its system attributes. A trial has
// "study_id", "state", "values", "params", "user_attrs" and "system_attrs".
typedef struct {
    OptunaRecordList studies, trials;
} OptunaRecords;

void optuna_records_free(OptunaRecords *records);

// Both take ownership of the record, and return it. A trial's parameters start empty.
cJSON *optuna_add_study(OptunaRecords *records, cJSON *study);
cJSON *optuna_add_trial(OptunaRecords *records, cJSON *trial);

// Its id, or -1.
int optuna_find_study(const OptunaRecords *records, const char *name);
TrialState optuna_trial_state(const cJSON *trial);
// `value` is as Optuna stores it, which for a choice is its position in the distribution.
void optuna_set_parameter(cJSON *trial, const char *name, double value, const char *distribution);

// Of several studies, it takes the one with the experiment's name.
bool optuna_import(const OptunaRecords *records, Importer *importer, Error *error);
