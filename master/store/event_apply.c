#include "master/store/applier_private.h"

#include "common/base/json.h"
#include "common/base/text.h"
#include "master/store/format.h"
#include "master/store/parameter_columns.h"
#include "master/store/views.h"

#include <math.h>
#include <stdlib.h>

void applier_execute(EventApplier *applier, const char *sql, const cJSON *values) {
    database_step(applier->database, database_prepare(applier->database, sql, values));
}

void applier_add_field(EventApplier *applier, FieldKind kind, const char *name, const char *type) {
    if (fields_add(&applier->fields, applier->database, kind, name, type)) {
        database_forget_statements(applier->database);
        free(applier->writes[kind]);
        applier->writes[kind] = NULL;
        applier->views_outdated = true;
    }
}

// Choices of several types get a column of none, which converts nothing.
static const char *parameter_sql_type(const Parameter *parameter) {
    int texts = 0;
    bool whole = parameter->type != PARAMETER_FLOAT;
    for (int i = 0; i < parameter->value_count; i++) {
        const cJSON *value = parameter->values[i];
        texts += cJSON_IsString(value) || cJSON_IsArray(value);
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
    applier_add_field(applier, FIELD_METRIC, "seconds", "REAL");
    for (int i = 0; i < space->count; i++) {
        const Parameter *parameter = &space->parameters[i];
        applier_add_field(applier, FIELD_PARAMETER, parameter->name, parameter_sql_type(parameter));
    }
    for (int i = 0; i < goals_outcome_count(goals); i++) {
        const char *metric = goals_outcome_metric(goals, i);
        applier_add_field(applier, FIELD_METRIC, metric, "REAL");
        if (!text_equal(metric, "seconds")) {
            applier_add_field(applier, FIELD_CURVE, metric, "REAL");
        }
    }
}

static bool begin_run(EventApplier *applier, const cJSON *event, Error *error) {
    const char *saved = cJSON_GetStringValue(json_get(event, "experiment"));
    Experiment *experiment = experiment_restore(saved ? saved : "", NULL, error);
    if (!experiment) {
        return false;
    }
    bool keeps_front =
        applier->experiment && goals_equal(&applier->experiment->goals, &experiment->goals);
    if (applier->experiment && applier->experiment->search.trials != experiment->search.trials) {
        applier_execute(applier, "UPDATE _store SET budget = NULL", NULL);
    }
    experiment_free(applier->experiment);
    applier->experiment = experiment;

    applier_interrupt_running(applier, event);
    applier_execute(applier, "UPDATE _runs SET reserved = 0 WHERE boot = :boot", event);
    applier_execute(applier,
                    "INSERT INTO _runs VALUES (NULL, :host, :process, :version, :at, :at, NULL, "
                    ":arguments, :experiment, :identity, :data, :fingerprint, :baseline, 0, :boot, "
                    "NULL, NULL, 0, 0)",
                    event);
    add_experiment_fields(applier);
    parameter_columns_fill_defaults(applier->database, &applier->fields, &experiment->space);
    applier->views_outdated = true;
    if (!keeps_front) {
        front_rebuild(&applier->front, applier->database, &applier->fields, &experiment->goals);
    }
    return true;
}

static void stop_run(EventApplier *applier, const cJSON *event) {
    applier_execute(
        applier,
        "UPDATE _runs SET reason = :reason, heartbeat = :at, reserved = 0 WHERE run = " THIS_RUN,
        event);
    applier_interrupt_running(applier, event);
}

static void outdate_failures(EventApplier *applier, const cJSON *event) {
    applier_execute(
        applier, "UPDATE _trials SET outdated = 1 WHERE state IN ('failed', 'interrupted')", event);
}

static void lose_worker(EventApplier *applier, const cJSON *event) {
    applier_execute(
        applier,
        "UPDATE _worker_periods SET departed = :at WHERE departed ISNULL AND worker = :worker "
        "AND run = " THIS_RUN,
        event);
}

static void release_workers(EventApplier *applier, const cJSON *event) {
    applier_execute(
        applier,
        "UPDATE _worker_periods SET departed = :at WHERE departed ISNULL AND run = " THIS_RUN,
        event);
}

static void join_worker(EventApplier *applier, const cJSON *event) {
    lose_worker(applier, event);
    applier_execute(applier,
                    "INSERT INTO _worker_periods VALUES (NULL, " THIS_RUN
                    ", :worker, :host, :at, NULL)",
                    event);
}

static void extend_budget(EventApplier *applier, const cJSON *event) {
    applier_execute(applier, "UPDATE _store SET budget = :trials", event);
}

static void reserve_numbers(EventApplier *applier, const cJSON *event) {
    applier_execute(applier, "UPDATE _runs SET reserved = :last WHERE run = " THIS_RUN, event);
}

static void record_order(EventApplier *applier, const cJSON *event) {
    applier_execute(applier,
                    "INSERT OR IGNORE INTO _orders VALUES (:id, :at, :command, :status, :answer)",
                    event);
}

static void add_request(EventApplier *applier, const cJSON *event) {
    applier_execute(
        applier, "REPLACE INTO _requests VALUES (:request, :parameters, :retry_of, NULL)", event);
    applier_execute(applier, "UPDATE _trials SET outdated = 1 WHERE trial = :retry_of", event);
}

static void drain_run(EventApplier *applier, const cJSON *event) {
    applier_execute(applier, "UPDATE _runs SET drain_ordered = 1 WHERE run = " THIS_RUN, event);
}

static void take_request(EventApplier *applier, const cJSON *event) {
    applier_execute(applier, "UPDATE _requests SET trial = :trial WHERE request = :request", event);
}

static const struct {
    const char *name;
    void (*apply)(EventApplier *applier, const cJSON *event);
} event_kinds[] = {
    {"join", join_worker},         {"release", release_workers}, {"leave", lose_worker},
    {"outdate", outdate_failures}, {"stop", stop_run},           {"extend", extend_budget},
    {"reserve", reserve_numbers},  {"order", record_order},      {"request", add_request},
    {"drain", drain_run},          {"take", take_request},       {"space", applier_learn_space},
};

static bool apply_event(EventApplier *applier, const cJSON *event, Error *error) {
    const char *name = cJSON_GetStringValue(json_get(event, "event"));
    if (name && text_equal(name, "run")) {
        return begin_run(applier, event, error);
    }
    if (name && applier->experiment && applier_apply_trial_event(applier, name, event)) {
        return true;
    }
    for (int i = 0; name && applier->experiment && i < COUNT_OF(event_kinds); i++) {
        if (text_equal(name, event_kinds[i].name)) {
            event_kinds[i].apply(applier, event);
            return true;
        }
    }
    return error_fail(error, "%s: its spool is damaged, or from a newer version of wfhps",
                      applier->database->name);
}

static const char *text_member(const cJSON *object, const char *key) {
    const char *text = cJSON_GetStringValue(json_get(object, key));
    return text ? text : "";
}

static bool query_holds(EventApplier *applier, const char *sql, const cJSON *values) {
    sqlite3_stmt *query = database_prepare(applier->database, sql, values);
    bool found = database_step(applier->database, query);
    sqlite3_reset(query);
    return found;
}

BatchPlace event_applier_place(EventApplier *applier, const cJSON *batch) {
    const char *run = text_member(batch, "run");
    if (!text_equal(text_member(batch, "store"), applier->store_id)) {
        return BATCH_STRAY;
    }
    if (cJSON_GetNumberValue(json_get(batch, "batch")) <= (double)applier->batch) {
        bool held =
            !run[0] ||
            query_holds(applier, "SELECT 1 FROM _runs WHERE id = :run AND batch >= :batch", batch);
        return held ? BATCH_HELD : BATCH_STRAY;
    }
    bool follows = text_equal(run, applier->run_id) ||
                   (run[0] && text_equal(text_member(batch, "after"), applier->run_id));
    return follows ? BATCH_NEW : BATCH_STRAY;
}

bool event_apply_batch(EventApplier *applier, const cJSON *batch, Error *error) {
    const cJSON *event;
    cJSON_ArrayForEach(event, json_get(batch, "events")) {
        if (!apply_event(applier, event, error)) {
            return false;
        }
    }
    if (applier->front_outdated) {
        front_rebuild(&applier->front, applier->database, &applier->fields,
                      &applier->experiment->goals);
        applier->front_outdated = false;
    }
    if (applier->views_outdated) {
        views_create(applier->database, &applier->fields, &applier->experiment->goals);
        applier->views_outdated = false;
    }
    applier->batch = llrint(cJSON_GetNumberValue(json_get(batch, "batch")));
    snprintf(applier->run_id, sizeof applier->run_id, "%s", text_member(batch, "run"));
    applier_execute(applier, "UPDATE _store SET batch = :batch", batch);
    applier_execute(
        applier,
        "UPDATE _runs SET heartbeat = coalesce(:at, heartbeat), id = :run, "
        "clock_shift = coalesce(:clock_shift, clock_shift), batch = :batch WHERE run = " THIS_RUN,
        batch);
    return database_check(applier->database, error);
}

static bool load(EventApplier *applier, Error *error) {
    Database *database = applier->database;
    bool upgraded = format_upgrade(database);
    applier->store_id = database_text(database, "SELECT id FROM _store");
    applier->batch = llrint(database_number(database, "SELECT batch FROM _store"));
    char *run_id = database_text(database, "SELECT id FROM _runs ORDER BY run DESC");
    snprintf(applier->run_id, sizeof applier->run_id, "%s", run_id ? run_id : "");
    free(run_id);
    fields_load(&applier->fields, database);
    char *saved = database_text(database, "SELECT experiment FROM _runs ORDER BY run DESC");
    if (saved) {
        applier->experiment = experiment_restore(saved, NULL, error);
        free(saved);
        if (!applier->experiment) {
            return false;
        }
        front_load(&applier->front, database, &applier->fields, &applier->experiment->goals);
        if (upgraded) {
            views_create(database, &applier->fields, &applier->experiment->goals);
        }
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
