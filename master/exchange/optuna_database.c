// Reads Optuna's SQLite storage, as it has been since Optuna 2.4.
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/table/database.h"
#include "master/exchange/optuna.h"
#include "master/exchange/optuna_records.h"

#include <stdlib.h>

// How long to wait for a study that is still running to finish a write.
enum { BUSY_MILLISECONDS = 10000 };

static bool has_table(Database *database, const char *name) {
    char *sql = text_format("SELECT count(*) FROM sqlite_master WHERE name = '%s'", name);
    bool found = database_number(database, sql) == 1;
    free(sql);
    return found;
}

static Database *open_storage(const char *path) {
    Database *database = database_open_read_only(path, path);
    if (database->handle) {
        sqlite3_busy_timeout(database->handle, BUSY_MILLISECONDS);
    }
    return database;
}

bool optuna_is_database(const char *path) {
    Database *database = open_storage(path);
    bool found = has_table(database, "studies") && has_table(database, "trial_params");
    database_close(database);
    return found;
}

static sqlite3_stmt *select_for(Database *database, const char *sql, sqlite3_int64 id) {
    sqlite3_stmt *rows = database_prepare(database, sql, NULL);
    sqlite3_bind_int64(rows, 1, id);
    return rows;
}

// From rows of a key and its JSON. Python's NaN is not JSON, and is left out.
static void read_members(Database *database, sqlite3_stmt *rows, cJSON *object) {
    while (database_step(database, rows)) {
        cJSON *value = json_restore(column_text(rows, 1));
        if (value) {
            json_set(object, column_text(rows, 0), value);
        }
    }
}

static void read_numbers(Database *database, sqlite3_stmt *rows, cJSON *array) {
    while (database_step(database, rows)) {
        cJSON_AddItemToArray(array, cJSON_CreateNumber(column_number(rows, 0)));
    }
}

static void read_trial(Database *database, sqlite3_int64 id, cJSON *trial) {
    sqlite3_stmt *rows = select_for(database,
                                    "SELECT param_name, param_value, distribution_json FROM "
                                    "trial_params WHERE trial_id = ? ORDER BY param_id",
                                    id);
    while (database_step(database, rows)) {
        optuna_set_parameter(trial, column_text(rows, 0), column_number(rows, 1),
                             column_text(rows, 2));
    }
    rows = select_for(database,
                      "SELECT value FROM trial_values WHERE trial_id = ? ORDER BY objective", id);
    read_numbers(database, rows, cJSON_AddArrayToObject(trial, "values"));
    rows = select_for(database,
                      "SELECT key, value_json FROM trial_user_attributes WHERE trial_id = ?", id);
    read_members(database, rows, json_get(trial, "user_attrs"));
    rows = select_for(database,
                      "SELECT key, value_json FROM trial_system_attributes WHERE trial_id = ?", id);
    read_members(database, rows, json_get(trial, "system_attrs"));
}

static void read_trials(Database *database, sqlite3_int64 study_id, OptunaRecords *records) {
    static const char *const states[] = {"RUNNING", "COMPLETE", "PRUNED", "FAIL", NULL};
    sqlite3_stmt *rows =
        select_for(database,
                   "SELECT trial_id, state, round(86400 * (julianday(datetime_complete) - "
                   "julianday(datetime_start)), 3) FROM trials WHERE study_id = ? ORDER BY number",
                   study_id);
    while (database_step(database, rows)) {
        cJSON *trial = optuna_add_trial(records, cJSON_CreateObject());
        cJSON_AddNumberToObject(trial, "study_id", records->studies.count - 1);
        cJSON_AddNumberToObject(trial, "state", text_find(states, column_text(rows, 1)));
        cJSON_AddNumberToObject(json_get(trial, "user_attrs"), "seconds", column_number(rows, 2));
        read_trial(database, sqlite3_column_int64(rows, 0), trial);
    }
}

static void read_studies(Database *database, OptunaRecords *records) {
    sqlite3_stmt *studies =
        database_prepare(database, "SELECT study_id, study_name FROM studies", NULL);
    while (database_step(database, studies)) {
        sqlite3_int64 id = sqlite3_column_int64(studies, 0);
        cJSON *study = optuna_add_study(records, cJSON_CreateObject());
        sqlite3_stmt *rows = select_for(
            database, "SELECT key, value_json FROM study_system_attributes WHERE study_id = ?", id);
        read_members(database, rows, study);
        json_set(study, "study_name", cJSON_CreateString(column_text(studies, 1)));
        json_set(study, "directions", cJSON_CreateArray());
        rows = select_for(database,
                          "SELECT 1 + (direction = 'MAXIMIZE') FROM study_directions "
                          "WHERE study_id = ? ORDER BY objective",
                          id);
        read_numbers(database, rows, json_get(study, "directions"));
        read_trials(database, id, records);
    }
}

bool optuna_read_database(Importer *importer, const char *path, Error *error) {
    Database *database = open_storage(path);
    database_run(database, "BEGIN");
    OptunaRecords records = {0};
    bool ok = has_table(database, "trial_values") ||
              error_usage(error, "%s is from before Optuna 2.4; run `optuna storage upgrade` on it",
                          path);
    if (ok) {
        read_studies(database, &records);
        ok = database_check(database, error) &&
             (optuna_import(&records, importer, error) || error_context(error, "%s", path));
    }
    optuna_records_free(&records);
    database_close(database);
    return ok;
}
