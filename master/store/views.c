#include "master/store/views.h"
#include "master/store/parameter_columns.h"

#define ISO_TIME(column) "strftime('%Y-%m-%dT%H:%M:%fZ', " column ", 'unixepoch') AS " column

// Where two columns would share a name, SQLite itself calls the later one "NAME:1".
static void append_fields(sqlite3_str *sql, const FieldList *list, int from, int to) {
    for (int i = from; i < to; i++) {
        sqlite3_str_appendf(sql, ", f%d AS \"%w\"", list->items[i].id, list->items[i].name);
    }
}

static void append_trial_columns(sqlite3_str *sql, const Fields *fields, const Goals *goals) {
    const FieldList *metrics = &fields->of[FIELD_METRIC];
    sqlite3_str_appendall(sql, "trial, state, worker, " ISO_TIME("started"));
    sqlite3_str_appendall(sql, ", " ISO_TIME("finished"));
    append_fields(sql, metrics, 0, 1);
    cJSON *names = parameter_column_names(fields, goals);
    const StoreField *field = fields->of[FIELD_PARAMETER].items;
    for (const cJSON *name = names->child; name; name = name->next, field++) {
        sqlite3_str_appendf(sql, ", f%d AS \"%w\"", field->id, name->valuestring);
    }
    cJSON_Delete(names);
    append_fields(sql, metrics, 1, metrics->count);
}

// Names are qualified here, because ORDER BY would take a user's "f1" for ours.
static void append_front(sqlite3_str *sql, const Fields *fields, const Goals *goals,
                         const Objective *order) {
    const FieldList *metrics = &fields->of[FIELD_METRIC];
    append_trial_columns(sql, fields, goals);
    sqlite3_str_appendf(
        sql, " FROM _front CROSS JOIN _trials t USING (trial) ORDER BY t.f%d %s, t.trial",
        fields_id(metrics, order->metric), order->maximize ? "DESC" : "ASC");
}

static void begin_view(sqlite3_str *sql, const char *name) {
    sqlite3_str_appendf(sql, "; DROP VIEW IF EXISTS %s; CREATE VIEW %s AS SELECT ", name, name);
}

void views_create(Database *database, const Fields *fields, const Goals *goals) {
    sqlite3_str *sql = sqlite3_str_new(database->handle);

    begin_view(sql, "results");
    append_trial_columns(sql, fields, goals);
    sqlite3_str_appendall(sql, " FROM _trials");

    begin_view(sql, "pareto");
    append_front(sql, fields, goals, &goals->objectives[0]);

    begin_view(sql, "best");
    for (int i = 0; i < goals->objective_count; i++) {
        sqlite3_str_appendf(sql, "%s* FROM (SELECT %Q AS objective, ",
                            i > 0 ? " UNION ALL SELECT " : "", goals->objectives[i].metric);
        append_front(sql, fields, goals, &goals->objectives[i]);
        sqlite3_str_appendall(sql, " LIMIT 1)");
    }

    begin_view(sql, "curves");
    sqlite3_str_appendall(sql, "trial, step");
    append_fields(sql, &fields->of[FIELD_CURVE], 0, fields->of[FIELD_CURVE].count);
    sqlite3_str_appendall(sql, " FROM _steps");

    const FieldList *confirmed = &fields->of[FIELD_CONFIRMATION];
    begin_view(sql, "confirmations");
    sqlite3_str_appendall(sql, "trial, repeat, seed, state, seconds, error");
    append_fields(sql, confirmed, 0, confirmed->count);
    sqlite3_str_appendall(sql, " FROM _confirmations");

    char *text = memory_check(sqlite3_str_finish(sql));
    database_run(database, text);
    sqlite3_free(text);
}
