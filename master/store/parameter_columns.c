#include "master/store/parameter_columns.h"

#include "common/base/json.h"
#include "common/base/text.h"

#include <stdlib.h>
#include <strings.h>

static bool is_taken(const Fields *fields, const Goals *goals, const cJSON *earlier,
                     const char *name, bool is_own) {
    bool taken = experiment_is_reserved_name(name);
    for (int i = 0; i < goals_outcome_count(goals); i++) {
        taken |= strcasecmp(goals_outcome_metric(goals, i), name) == 0;
    }
    for (const cJSON *column = earlier->child; column; column = column->next) {
        taken |= strcasecmp(column->valuestring, name) == 0;
    }
    return taken || (!is_own && fields_id(&fields->of[FIELD_PARAMETER], name));
}

cJSON *parameter_column_names(const Fields *fields, const Goals *goals) {
    const FieldList *parameters = &fields->of[FIELD_PARAMETER];
    cJSON *names = memory_check(cJSON_CreateArray());
    for (int i = 0; i < parameters->count; i++) {
        char *name = text_copy(parameters->items[i].name);
        for (bool is_own = true; is_taken(fields, goals, names, name, is_own); is_own = false) {
            char *longer = text_format("param_%s", name);
            free(name);
            name = longer;
        }
        cJSON_AddItemToArray(names, cJSON_CreateString(name));
        free(name);
    }
    return names;
}

static void fill_default(Database *database, const Space *space, const char *name, int field) {
    char *sql = text_format("UPDATE _trials SET f%d = ? WHERE trial = ?", field);
    sqlite3_stmt *update = database_prepare(database, sql, NULL);
    free(sql);
    sqlite3_stmt *rows = database_prepare(database, "SELECT trial, parameters FROM _trials", NULL);
    while (database_step(database, rows)) {
        cJSON *parameters = json_restore(column_text(rows, 1));
        if (parameters && !json_get(parameters, name)) {
            space_add_defaults(space, parameters);
            database_bind(update, 1, json_get(parameters, name));
            sqlite3_bind_int(update, 2, sqlite3_column_int(rows, 0));
            database_step(database, update);
        }
        cJSON_Delete(parameters);
    }
}

void parameter_columns_fill_defaults(Database *database, const Fields *fields, const Space *space) {
    for (int i = 0; i < space->count; i++) {
        const char *name = space->parameters[i].name;
        if (space->parameters[i].earlier) {
            fill_default(database, space, name, fields_id(&fields->of[FIELD_PARAMETER], name));
        }
    }
}
