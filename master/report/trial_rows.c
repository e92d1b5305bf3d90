#include "master/report/trial_rows.h"

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/table/query.h"
#include "master/results/results_private.h"
#include "master/store/parameter_columns.h"

#include <stdlib.h>

// The parameter that each column shows, or NULL.
static const char **find_parameters(const Results *results, const char *const *columns, int count) {
    const char **parameters = memory_new(count, sizeof *parameters);
    cJSON *names = parameter_column_names(&results->fields, &results->experiment->goals);
    const StoreField *field = results->fields.of[FIELD_PARAMETER].items;
    for (const cJSON *name = names->child; name; name = name->next, field++) {
        int column = text_find(columns, name->valuestring);
        if (column >= 0) {
            parameters[column] = field->name;
        }
    }
    cJSON_Delete(names);
    return parameters;
}

bool trial_rows_print(Results *results, const char *sql, FILE *out, RowFormat format,
                      Error *error) {
    sqlite3_stmt *row = database_prepare(results->database, sql, NULL);
    if (!database_check(results->database, error)) {
        return false;
    }
    int count = sqlite3_column_count(row);
    const char **columns = memory_new(count + 1, sizeof *columns);
    for (int i = 0; i < count; i++) {
        columns[i] = sqlite3_column_name(row, i);
    }
    int number = text_find(columns, "trial");
    const char **parameters = find_parameters(results, columns, count);
    Rows *rows = rows_open(out, format, columns, count);
    StoredTrial trial;
    while (database_step(results->database, row) &&
           results_trial(results, sqlite3_column_int(row, number), &trial, error)) {
        for (int i = 0; i < count; i++) {
            const cJSON *value = parameters[i] ? json_get(trial.parameters, parameters[i]) : NULL;
            if (value) {
                rows_json(rows, value);
            } else {
                query_print_cell(rows, row, i);
            }
        }
        stored_trial_free(&trial);
    }
    rows_close(rows);
    free(parameters);
    free(columns);
    return database_check(results->database, error);
}
