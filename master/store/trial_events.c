// Applies the events of one trial: its attempts, steps, result, log and attributes.
#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "master/store/applier_private.h"

#include <stdlib.h>

// With the parameters, this stays below SQLite's limit of 999 values in a statement.
enum { MAX_METRIC_FIELDS = 512 };

static void add_reported_fields(EventApplier *applier, FieldKind kind, const cJSON *metrics) {
    const FieldList *list = &applier->fields.of[kind];
    const cJSON *metric;
    cJSON_ArrayForEach(metric, metrics) {
        if (list->count < MAX_METRIC_FIELDS) {
            applier_add_field(applier, kind, metric->string, "REAL");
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
                "REPLACE INTO _trials (trial, state, run, worker, started, parameters, "
                "earlier_seconds%s) VALUES "
                "(:trial, 'running', " THIS_RUN
                ", :worker, :at, :parameters, coalesce(:seconds, 0)",
                columns);
    } else if (kind == FIELD_CURVE) {
        fprintf(out, "REPLACE INTO _steps (trial, step%s) VALUES (:trial, :step", columns);
    } else if (kind == FIELD_CONFIRMATION) {
        fprintf(out,
                "REPLACE INTO _confirmations (trial, repeat, seed, state, seconds, error%s) VALUES "
                "(:trial, :repeat, :seed, :state, :seconds, :error",
                columns);
    } else {
        fprintf(out,
                "UPDATE _trials SET (state, finished, reason, busy, finished_waiting, run%s) = "
                "(:state, :at, :reason, :busy, state = 'interrupted', " THIS_RUN,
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

// Only in spools of format 1, which kept nothing of an earlier attempt.
static void discard_trial(EventApplier *applier, const cJSON *event) {
    applier_execute(applier, "DELETE FROM _trials WHERE trial = :trial", event);
    applier_execute(applier, "DELETE FROM _steps WHERE trial = :trial", event);
}

static void begin_attempt(EventApplier *applier, const cJSON *event) {
    cJSON *parameters = json_restore(cJSON_GetStringValue(json_get(event, "parameters")));
    database_step(applier->database, prepare_write(applier, FIELD_PARAMETER, event, parameters));
    cJSON_Delete(parameters);
}

// Likewise.
static void start_afresh(EventApplier *applier, const cJSON *event) {
    discard_trial(applier, event);
    begin_attempt(applier, event);
}

static void rewind_curve(EventApplier *applier, const cJSON *event) {
    applier_execute(applier, "DELETE FROM _steps WHERE trial = :trial AND step >= :step", event);
    applier_execute(applier, "UPDATE _trials SET earlier_seconds = :seconds WHERE trial = :trial",
                    event);
}

static void replace_log(EventApplier *applier, const cJSON *event) {
    if (json_get(event, "log")) {
        applier_execute(applier, "REPLACE INTO _logs VALUES (:trial, :log)", event);
    }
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
    replace_log(applier, event);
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

// It counts until the attempt's last step, if it had one, since a checkpoint holds no more.
char *applier_untimed_seconds_sql(const Fields *fields) {
    int field = fields_id(&fields->of[FIELD_CURVE], "seconds");
    char *column = field ? text_format("s.f%d", field) : text_copy("NULL");
    char *sql = text_format(
        "coalesce((SELECT max(%s) FROM _steps s WHERE s.trial = _trials.trial AND %s > "
        "earlier_seconds), earlier_seconds + max(0, coalesce(:at, (SELECT heartbeat FROM _runs r "
        "WHERE r.run = _trials.run)) - started))",
        column, column);
    free(column);
    return sql;
}

static void mark_interrupted(EventApplier *applier, const char *which, const cJSON *event) {
    char *untimed = applier_untimed_seconds_sql(&applier->fields);
    char *sql = text_format("UPDATE _trials SET state = 'interrupted', spent_seconds = "
                            "coalesce(earlier_seconds + :busy, %s) WHERE state = 'running' AND %s",
                            untimed, which);
    applier_execute(applier, sql, event);
    free(sql);
    free(untimed);
}

void applier_interrupt_running(EventApplier *applier, const cJSON *event) {
    applier_execute(
        applier,
        "INSERT INTO _interruptions (trial, run, worker, started, ended, reason) SELECT trial, "
        "run, worker, t.started, heartbeat, coalesce(:reason, '" REASON_MASTER_DIED "') "
        "FROM _trials t JOIN _runs USING (run) WHERE state = 'running'",
        event);
    mark_interrupted(applier, "1", NULL);
}

static void interrupt_trial(EventApplier *applier, const cJSON *event) {
    applier_execute(
        applier,
        "INSERT INTO _interruptions SELECT trial, run, worker, started, :at, :reason, :busy, "
        "coalesce(:worker_lost, 0), 0 FROM _trials WHERE trial = :trial AND state = 'running'",
        event);
    mark_interrupted(applier, "trial = :trial", event);
    replace_log(applier, event);
}

static void adopt_trial(EventApplier *applier, const cJSON *event) {
    applier_execute(applier,
                    "UPDATE _interruptions SET adopted = 1 WHERE rowid = (SELECT max(rowid) FROM "
                    "_interruptions WHERE trial = :trial)",
                    event);
    applier_execute(applier,
                    "UPDATE _trials SET state = 'running', worker = :worker, run = " THIS_RUN
                    " WHERE trial = :trial",
                    event);
}

static void set_attribute(EventApplier *applier, const cJSON *event) {
    applier_execute(
        applier,
        json_get(event, "value")
            ? "REPLACE INTO _attributes VALUES (:trial, :name, :value, :is_json NOTNULL)"
            : "DELETE FROM _attributes WHERE trial = :trial AND name = :name",
        event);
}

static void exclude_trial(EventApplier *applier, const cJSON *event) {
    applier_execute(applier, "UPDATE _trials SET excluded = :excluded WHERE trial = :trial", event);
    applier->front_outdated = true;
}

static void record_confirmation(EventApplier *applier, const cJSON *event) {
    const cJSON *metrics = json_get(event, "metrics");
    add_reported_fields(applier, FIELD_CONFIRMATION, metrics);
    database_step(applier->database, prepare_write(applier, FIELD_CONFIRMATION, event, metrics));
}

// A result never changes, but what is said about it may.
typedef enum {
    TRIAL_IS_NEW = 1,
    TRIAL_IS_UNFINISHED = 2,
    TRIAL_IS_FINISHED = 4,
    NEW_OR_UNFINISHED = TRIAL_IS_NEW | TRIAL_IS_UNFINISHED,
    ANY_TRIAL = NEW_OR_UNFINISHED | TRIAL_IS_FINISHED,
} TrialNeed;

static const struct {
    const char *name;
    void (*apply)(EventApplier *applier, const cJSON *event);
    unsigned needs;
} event_kinds[] = {
    {"step", record_step, NEW_OR_UNFINISHED},
    {"attempt", begin_attempt, NEW_OR_UNFINISHED},
    {"finish", finish_trial, TRIAL_IS_UNFINISHED},
    {"interrupt", interrupt_trial, TRIAL_IS_UNFINISHED},
    {"rewind", rewind_curve, TRIAL_IS_UNFINISHED},
    {"adopt", adopt_trial, TRIAL_IS_UNFINISHED},
    {"start", start_afresh, NEW_OR_UNFINISHED},
    {"discard", discard_trial, TRIAL_IS_UNFINISHED},
    {"attribute", set_attribute, ANY_TRIAL},
    {"log", replace_log, ANY_TRIAL},
    {"exclude", exclude_trial, ANY_TRIAL},
    {"confirm", record_confirmation, TRIAL_IS_FINISHED},
    // A trial that an order has stopped tells what it asked for only afterwards.
    {"learn", applier_learn_trial, TRIAL_IS_UNFINISHED | TRIAL_IS_FINISHED},
};

static TrialNeed find_trial(EventApplier *applier, const cJSON *event) {
    sqlite3_stmt *query = database_prepare(
        applier->database, "SELECT finished NOTNULL FROM _trials WHERE trial = :trial", event);
    bool found = database_step(applier->database, query);
    bool finished = found && sqlite3_column_int(query, 0);
    sqlite3_reset(query);
    return finished ? TRIAL_IS_FINISHED : found ? TRIAL_IS_UNFINISHED : TRIAL_IS_NEW;
}

// A trial is missing if its start was in a damaged line of the spool. Its end makes up for that.
static bool is_applicable(EventApplier *applier, const cJSON *event, unsigned needs) {
    TrialNeed found = find_trial(applier, event);
    if (found == TRIAL_IS_NEW && json_get(event, "attempt")) {
        begin_attempt(applier, json_get(event, "attempt"));
        return true;
    }
    return needs & found;
}

bool applier_apply_trial_event(EventApplier *applier, const char *name, const cJSON *event) {
    for (int i = 0; i < COUNT_OF(event_kinds); i++) {
        if (text_equal(name, event_kinds[i].name)) {
            if (is_applicable(applier, event, event_kinds[i].needs)) {
                event_kinds[i].apply(applier, event);
            }
            return true;
        }
    }
    return false;
}
