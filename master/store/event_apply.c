#include "master/store/event_apply.h"

#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/experiment/experiment.h"
#include "master/store/format.h"
#include "master/store/front.h"
#include "master/store/views.h"

#include <math.h>
#include <stdlib.h>

// With the parameters, this stays below SQLite's limit of 999 values in a statement.
enum { MAX_METRIC_FIELDS = 512 };

struct EventApplier {
    Database *database;
    char *store_id;
    int64_t batch;
    Experiment *experiment; // of the latest run; NULL before the first
    Fields fields;
    char *writes[FIELD_KINDS]; // the SQL that writes each kind's fields, made when first needed
    StoredFront front;
    bool views_outdated;
    bool warned_of_limit;
};

#define THIS_RUN "(SELECT max(run) FROM _runs)"

static void execute(EventApplier *applier, const char *sql, const cJSON *values) {
    database_step(applier->database, database_prepare(applier->database, sql, values));
}

static void add_field(EventApplier *applier, FieldKind kind, const char *name, const char *type) {
    if (fields_add(&applier->fields, applier->database, kind, name, type)) {
        database_forget_statements(applier->database);
        free(applier->writes[kind]);
        applier->writes[kind] = NULL;
        applier->views_outdated = true;
    }
}

static void add_reported_fields(EventApplier *applier, FieldKind kind, const cJSON *metrics) {
    const FieldList *list = &applier->fields.of[kind];
    const cJSON *metric;
    cJSON_ArrayForEach(metric, metrics) {
        if (list->count < MAX_METRIC_FIELDS) {
            add_field(applier, kind, metric->string, "REAL");
        } else if (!applier->warned_of_limit && !fields_id(list, metric->string)) {
            log_warning("a store keeps %d differently named metrics; \"%s\" and later new ones are "
                        "left out",
                        MAX_METRIC_FIELDS, metric->string);
            applier->warned_of_limit = true;
        }
    }
}

// The fields are the statement's unnamed values.
static char *make_write(const FieldList *list, FieldKind kind) {
    char *sql;
    size_t length;
    FILE *out = text_stream(&sql, &length);
    char *columns = fields_columns(list);
    if (kind == FIELD_PARAMETER) {
        fprintf(out,
                "INSERT INTO _trials (trial, state, run, worker, started, parameters%s) VALUES "
                "(:trial, 'running', " THIS_RUN ", :worker, :at, :parameters",
                columns);
    } else if (kind == FIELD_CURVE) {
        fprintf(out, "REPLACE INTO _steps (trial, step%s) VALUES (:trial, :step", columns);
    } else {
        fprintf(out,
                "UPDATE _trials SET (state, finished, reason%s) = (:state, :at, "
                ":reason",
                columns);
    }
    for (int i = 0; i < list->count; i++) {
        fputs(", ?", out);
    }
    fputs(kind == FIELD_METRIC ? ") WHERE trial = :trial" : ")", out);
    free(columns);
    fclose(out);
    return sql;
}

static sqlite3_stmt *prepare_write(EventApplier *applier, FieldKind kind, const cJSON *event,
                                   const cJSON *values) {
    const FieldList *list = &applier->fields.of[kind];
    if (!applier->writes[kind]) {
        applier->writes[kind] = make_write(list, kind);
    }
    sqlite3_stmt *write = database_prepare(applier->database, applier->writes[kind], event);
    const StoreField *field = list->items;
    for (int i = 1; i <= sqlite3_bind_parameter_count(write); i++) {
        if (!sqlite3_bind_parameter_name(write, i)) {
            database_bind(write, i, json_get(values, (field++)->name));
        }
    }
    return write;
}

// Choices of several types get a column of none, which converts nothing.
static const char *parameter_sql_type(const Parameter *parameter) {
    int texts = 0;
    bool whole = parameter->type != PARAMETER_FLOAT;
    for (int i = 0; i < parameter->value_count; i++) {
        const cJSON *value = parameter->values[i];
        texts += cJSON_IsString(value);
        whole = whole && (!cJSON_IsNumber(value) || value->valuedouble == rint(value->valuedouble));
    }
    if (texts > 0) {
        return texts == parameter->value_count ? "TEXT" : "";
    }
    return whole ? "INTEGER" : "REAL";
}

static void add_experiment_fields(EventApplier *applier) {
    const Space *space = &applier->experiment->space;
    const Goals *goals = &applier->experiment->goals;
    add_field(applier, FIELD_METRIC, "seconds", "REAL");
    for (int i = 0; i < space->count; i++) {
        const Parameter *parameter = &space->parameters[i];
        add_field(applier, FIELD_PARAMETER, parameter->name, parameter_sql_type(parameter));
    }
    for (int i = 0; i < goals_outcome_count(goals); i++) {
        const char *metric = goals_outcome_metric(goals, i);
        add_field(applier, FIELD_METRIC, metric, "REAL");
        if (!text_equal(metric, "seconds")) {
            add_field(applier, FIELD_CURVE, metric, "REAL");
        }
    }
}

static bool same_goals(const Goals *a, const Goals *b) {
    bool same =
        a->objective_count == b->objective_count && a->constraint_count == b->constraint_count;
    for (int i = 0; same && i < goals_outcome_count(a); i++) {
        same = text_equal(goals_outcome_metric(a, i), goals_outcome_metric(b, i));
    }
    for (int i = 0; same && i < a->objective_count; i++) {
        same = a->objectives[i].maximize == b->objectives[i].maximize;
    }
    for (int i = 0; same && i < a->constraint_count; i++) {
        same = a->constraints[i].min == b->constraints[i].min &&
               a->constraints[i].max == b->constraints[i].max;
    }
    return same;
}

// Trials that still run ended when their master was last heard from.
static void interrupt_running(EventApplier *applier, const cJSON *event) {
    execute(applier,
            "INSERT INTO _interruptions SELECT trial, run, worker, t.started, heartbeat, "
            "coalesce(:reason, 'the master died') FROM _trials t JOIN _runs USING (run) "
            "WHERE state = 'running'",
            event);
    execute(applier, "UPDATE _trials SET state = 'interrupted' WHERE state = 'running'", NULL);
}

static void discard_trial(EventApplier *applier, const cJSON *event) {
    execute(applier, "DELETE FROM _trials WHERE trial = :trial", event);
    execute(applier, "DELETE FROM _steps WHERE trial = :trial", event);
}

static bool begin_run(EventApplier *applier, const cJSON *event, Error *error) {
    const char *saved = cJSON_GetStringValue(json_get(event, "experiment"));
    Experiment *experiment = experiment_restore(saved ? saved : "", NULL, error);
    if (!experiment) {
        return false;
    }
    bool keeps_front =
        applier->experiment && same_goals(&applier->experiment->goals, &experiment->goals);
    experiment_free(applier->experiment);
    applier->experiment = experiment;

    interrupt_running(applier, event);
    execute(applier,
            "INSERT INTO _runs VALUES (NULL, :host, :process, :version, :at, :at, NULL, "
            ":arguments, :experiment, :identity, :data, :fingerprint, :baseline)",
            event);
    add_experiment_fields(applier);
    applier->views_outdated = true;
    if (!keeps_front) {
        front_rebuild(&applier->front, applier->database, &applier->fields, &experiment->goals);
    }
    return true;
}

static void stop_run(EventApplier *applier, const cJSON *event) {
    execute(applier, "UPDATE _runs SET reason = :reason, heartbeat = :at WHERE run = " THIS_RUN,
            event);
    interrupt_running(applier, event);
}

static void outdate_failures(EventApplier *applier, const cJSON *event) {
    execute(applier, "UPDATE _trials SET outdated = 1 WHERE state = 'failed'", event);
}

static void join_worker(EventApplier *applier, const cJSON *event) {
    execute(applier,
            "INSERT OR IGNORE INTO _workers VALUES (" THIS_RUN ", :worker, :host, :at, NULL)",
            event);
    execute(applier,
            "UPDATE _workers SET departed = NULL WHERE worker = :worker AND run = " THIS_RUN,
            event);
}

static void lose_worker(EventApplier *applier, const cJSON *event) {
    execute(applier,
            "UPDATE _workers SET departed = :at WHERE worker = :worker AND run = " THIS_RUN, event);
}

static void start_trial(EventApplier *applier, const cJSON *event) {
    discard_trial(applier, event);
    cJSON *parameters = cJSON_Parse(cJSON_GetStringValue(json_get(event, "parameters")));
    database_step(applier->database, prepare_write(applier, FIELD_PARAMETER, event, parameters));
    cJSON_Delete(parameters);
}

static void record_step(EventApplier *applier, const cJSON *event) {
    const cJSON *metrics = json_get(event, "metrics");
    add_reported_fields(applier, FIELD_CURVE, metrics);
    database_step(applier->database, prepare_write(applier, FIELD_CURVE, event, metrics));
}

static void finish_trial(EventApplier *applier, const cJSON *event) {
    const cJSON *metrics = json_get(event, "metrics");
    add_reported_fields(applier, FIELD_METRIC, metrics);
    database_step(applier->database, prepare_write(applier, FIELD_METRIC, event, metrics));
    if (json_get(event, "log")) {
        execute(applier, "INSERT INTO _logs VALUES (:trial, :log)", event);
    }
    const char *state = cJSON_GetStringValue(json_get(event, "state"));
    if (state && text_equal(state, "complete")) {
        const Goals *goals = &applier->experiment->goals;
        double outcomes[GOALS_MAX_OBJECTIVES + GOALS_MAX_CONSTRAINTS];
        for (int i = 0; i < goals_outcome_count(goals); i++) {
            outcomes[i] = cJSON_GetNumberValue(json_get(metrics, goals_outcome_metric(goals, i)));
        }
        int trial = (int)cJSON_GetNumberValue(json_get(event, "trial"));
        front_offer(&applier->front, applier->database, goals, trial, outcomes);
    }
}

static void interrupt_trial(EventApplier *applier, const cJSON *event) {
    execute(applier,
            "INSERT INTO _interruptions SELECT trial, run, worker, started, :at, :reason "
            "FROM _trials WHERE trial = :trial AND state = 'running'",
            event);
    execute(applier, "UPDATE _trials SET state = 'interrupted' WHERE trial = :trial", event);
}

static const struct {
    const char *name;
    void (*apply)(EventApplier *applier, const cJSON *event);
} event_kinds[] = {
    {"step", record_step},          {"start", start_trial},        {"finish", finish_trial},
    {"interrupt", interrupt_trial}, {"discard", discard_trial},    {"join", join_worker},
    {"leave", lose_worker},         {"outdate", outdate_failures}, {"stop", stop_run},
};

// A finished trial never changes.
static bool concerns_finished_trial(EventApplier *applier, const cJSON *event) {
    sqlite3_stmt *query =
        database_prepare(applier->database,
                         "SELECT 1 FROM _trials WHERE trial = :trial AND finished NOTNULL", event);
    bool found = database_step(applier->database, query);
    sqlite3_reset(query);
    return found;
}

static bool apply_event(EventApplier *applier, const cJSON *event, Error *error) {
    const char *name = cJSON_GetStringValue(json_get(event, "event"));
    if (name && text_equal(name, "run")) {
        return begin_run(applier, event, error);
    }
    for (int i = 0; name && applier->experiment && i < COUNT_OF(event_kinds); i++) {
        if (text_equal(name, event_kinds[i].name)) {
            if (!concerns_finished_trial(applier, event)) {
                event_kinds[i].apply(applier, event);
            }
            return true;
        }
    }
    return error_fail(error, "%s: its spool is damaged, or from a newer version of wfhps",
                      applier->database->name);
}

bool event_apply_batch(EventApplier *applier, const cJSON *batch, Error *error) {
    const char *id = cJSON_GetStringValue(json_get(batch, "store"));
    double number = cJSON_GetNumberValue(json_get(batch, "batch"));
    if (!id || !text_equal(id, applier->store_id) || number != (double)(applier->batch + 1)) {
        return true;
    }
    const cJSON *event;
    cJSON_ArrayForEach(event, json_get(batch, "events")) {
        if (!apply_event(applier, event, error)) {
            return false;
        }
    }
    if (applier->views_outdated) {
        views_create(applier->database, &applier->fields, &applier->experiment->goals);
        applier->views_outdated = false;
    }
    applier->batch++;
    execute(applier, "UPDATE _store SET batch = :batch", batch);
    execute(applier, "UPDATE _runs SET heartbeat = :at WHERE run = " THIS_RUN, batch);
    return database_check(applier->database, error);
}

static bool load(EventApplier *applier, Error *error) {
    Database *database = applier->database;
    format_upgrade(database);
    applier->store_id = database_text(database, "SELECT id FROM _store");
    applier->batch = llrint(database_number(database, "SELECT batch FROM _store"));
    fields_load(&applier->fields, database);
    char *saved = database_text(database, "SELECT experiment FROM _runs ORDER BY run DESC");
    if (saved) {
        applier->experiment = experiment_restore(saved, NULL, error);
        free(saved);
        if (!applier->experiment) {
            return false;
        }
        front_load(&applier->front, database, &applier->fields, &applier->experiment->goals);
    }
    return database_check(database, error);
}

EventApplier *event_applier_open(Database *database, Error *error) {
    EventApplier *applier = memory_new(1, sizeof *applier);
    applier->database = database;
    if (!load(applier, error)) {
        event_applier_close(applier);
        return NULL;
    }
    return applier;
}

void event_applier_close(EventApplier *applier) {
    if (!applier) {
        return;
    }
    for (int kind = 0; kind < FIELD_KINDS; kind++) {
        free(applier->writes[kind]);
    }
    front_free(&applier->front);
    fields_free(&applier->fields);
    experiment_free(applier->experiment);
    free(applier->store_id);
    free(applier);
}

const char *event_applier_store_id(const EventApplier *applier) {
    return applier->store_id;
}

int64_t event_applier_batch(const EventApplier *applier) {
    return applier->batch;
}
