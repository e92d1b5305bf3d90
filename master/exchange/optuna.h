// Reads and writes Optuna's journal file: one JSON object a line, each an operation on its storage.
// Also reads its SQLite storage.
#pragma once

#include "master/exchange/importer.h"
#include "master/results/trial_set.h"

enum {
    OPTUNA_CREATE_STUDY = 0,
    OPTUNA_DELETE_STUDY = 1,
    OPTUNA_SET_STUDY_SYSTEM_ATTRIBUTE = 3,
    OPTUNA_CREATE_TRIAL = 4,
    OPTUNA_SET_PARAMETER = 5,
    OPTUNA_SET_STATE_AND_VALUES = 6,
    OPTUNA_SET_TRIAL_USER_ATTRIBUTE = 8,
    OPTUNA_SET_TRIAL_SYSTEM_ATTRIBUTE = 9,
};
enum { OPTUNA_COMPLETE = 1, OPTUNA_PRUNED = 2, OPTUNA_FAILED = 3 };
enum { OPTUNA_MINIMIZE = 1, OPTUNA_MAXIMIZE = 2 };

#define OPTUNA_METRIC_NAMES "study:metric_names"

// `results` supplies the learning curves.
bool optuna_write(const TrialSet *set, Results *results, FILE *out, Error *error);

// Of several studies, these read the one with the experiment's name.
bool optuna_read_journal(Importer *importer, const char *path, Error *error);
bool optuna_read_database(Importer *importer, const char *path, Error *error);
bool optuna_is_database(const char *path);
