// Applies the events of a space that is learned from the trials.
#include "common/base/json.h"
#include "master/store/applier_private.h"

void applier_learn_space(EventApplier *applier, const cJSON *event) {
    applier_execute(applier, "UPDATE _store SET learned_space = :space", event);
    const char *text = cJSON_GetStringValue(json_get(event, "space"));
    cJSON *space = json_restore(text ? text : "{}");
    // A parameter's type may yet change, so its column converts nothing.
    for (const cJSON *parameter = space ? space->child : NULL; parameter;
         parameter = parameter->next) {
        applier_add_field(applier, FIELD_PARAMETER, parameter->string, "");
    }
    cJSON_Delete(space);
}

void applier_learn_trial(EventApplier *applier, const cJSON *event) {
    applier_execute(applier, "INSERT OR IGNORE INTO _suggestions (trial) VALUES (:trial)", event);
    applier_execute(applier,
                    "UPDATE _suggestions SET proposal = coalesce(:proposal, proposal), "
                    "suggestions = coalesce(:suggestions, suggestions) WHERE trial = :trial",
                    event);
    const FieldList *fields = &applier->fields.of[FIELD_PARAMETER];
    sqlite3_str *sql = sqlite3_str_new(applier->database->handle);
    sqlite3_str_appendall(sql, "UPDATE _trials SET parameters = :parameters");
    for (int i = 0; i < fields->count; i++) {
        sqlite3_str_appendf(sql, ", f%d = ?", fields->items[i].id);
    }
    sqlite3_str_appendall(sql, " WHERE trial = :trial");
    char *text = memory_check(sqlite3_str_finish(sql));
    sqlite3_stmt *update = database_prepare(applier->database, text, event);
    sqlite3_free(text);
    cJSON *parameters = json_restore(cJSON_GetStringValue(json_get(event, "parameters")));
    for (int i = 0; i < fields->count; i++) {
        database_bind(update, 2 + i, json_get(parameters, fields->items[i].name));
    }
    database_step(applier->database, update);
    cJSON_Delete(parameters);
}
