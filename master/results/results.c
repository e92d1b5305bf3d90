#include "master/results/results_private.h"

#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/table/query.h"
#include "master/results/snapshot.h"
#include "master/store/event_apply.h"
#include "master/store/front.h"
#include "master/store/lock.h"

#include <math.h>
#include <stdlib.h>

const char *const run_state_names[] = {"live", "silent", "stopped", "dead"};

static RunState classify_run(const StoredRun *run, bool locked) {
    if (run->reason[0]) {
        return RUN_STOPPED;
    }
    bool heard = clock_wall() - run->heartbeat < LOCK_SILENCE_SECONDS;
    if (locked) {
        return heard ? RUN_LIVE : RUN_SILENT;
    }
    // Some file systems keep locks within each host.
    return heard && !text_equal(run->host, lock_host().text) ? RUN_LIVE : RUN_DEAD;
}

static bool load_latest_run(Results *results, Error *error) {
    Database *database = results->database;
    sqlite3_stmt *row =
        database_prepare(database,
                         "SELECT run, host, process, started + clock_shift, heartbeat + "
                         "clock_shift, reason, data, fingerprint, baseline, "
                         "identity, experiment, arguments, id, drain_ordered, (SELECT id FROM "
                         "_store) FROM _runs ORDER BY run DESC",
                         NULL);
    if (!database_step(database, row)) {
        return database_check(database, error) &&
               error_fail(error, "%s is damaged: it records no run", database->name);
    }
    StoredRun *run = &results->run;
    run->number = sqlite3_column_int(row, 0);
    snprintf(run->host, sizeof run->host, "%s", column_text(row, 1));
    run->process = sqlite3_column_int(row, 2);
    run->started = column_number(row, 3);
    run->heartbeat = column_number(row, 4);
    snprintf(run->reason, sizeof run->reason, "%s", column_text(row, 5));
    snprintf(run->id, sizeof run->id, "%s", column_text(row, 12));
    run->drain_ordered = sqlite3_column_int(row, 13);
    snprintf(results->store_id, sizeof results->store_id, "%s", column_text(row, 14));

    DataSummary *data = &results->data;
    snprintf(data->description, sizeof data->description, "%s", column_text(row, 6));
    data->fingerprint = strtoull(column_text(row, 7), NULL, 16);
    cJSON *baseline = cJSON_Parse(column_text(row, 8));
    metrics_from_json(&data->baseline, baseline);
    cJSON_Delete(baseline);
    results->identity = cJSON_Parse(column_text(row, 9));
    results->experiment = experiment_restore(column_text(row, 10), NULL, error);
    if (results->experiment && *column_text(row, 11)) {
        results->experiment->arguments = text_copy(column_text(row, 11));
    }
    sqlite3_reset(row);
    return results->experiment || error_context(error, "%s", database->name);
}

static bool load_learned_space(Results *results, Error *error) {
    results->learns_space = results->experiment->space.count == 0;
    char *space = results->learns_space
                      ? database_text(results->database, "SELECT learned_space FROM _store")
                      : NULL;
    bool ok = !space || !*space ||
              experiment_take_learned_space(results->experiment, space, error) ||
              error_context(error, "%s", results_path(results));
    free(space);
    return ok;
}

static Results *open_results(const char *path, bool to_write, bool locked, Error *error) {
    Results *results = memory_new(1, sizeof *results);
    Snapshot snapshot = snapshot_open(path, !to_write, error);
    results->database = snapshot.database;
    results->spool = snapshot.spool;
    if (results->database) {
        fields_load(&results->fields, results->database);
    }
    if (!results->database || !load_latest_run(results, error) ||
        !load_learned_space(results, error)) {
        results_close(results);
        return NULL;
    }
    results->run.state =
        snapshot.master_is_stalled ? RUN_SILENT : classify_run(&results->run, locked);
    results->created_format = results_created_format(results);
    if (results->created_format == 1) {
        space_respell_as_released(&results->experiment->space);
    }
    return results;
}

Results *results_open_to_write(const char *path, Error *error) {
    return open_results(path, true, false, error);
}

// A live master has said it already, and may be moving the lines of its spool.
static void warn_of_spool(const Results *results) {
    static bool warned;
    char *path = spool_path(results_path(results));
    char *trouble = spool_describe_findings(&results->spool, path);
    if (trouble && !warned && !results_has_master(results)) {
        log_warning("%s", trouble);
        warned = true;
    }
    free(trouble);
    free(path);
}

Results *results_open(const char *path, Error *error) {
    bool locked = lock_is_held(path);
    Results *results = open_results(path, false, locked, error);
    if (results && !locked) {
        warn_of_spool(results);
    }
    return results;
}

void results_close(Results *results) {
    if (results) {
        cJSON_Delete(results->identity);
        experiment_free(results->experiment);
        fields_free(&results->fields);
        database_close(results->database);
        free(results);
    }
}

const char *results_path(const Results *results) {
    return results->database->name;
}

const Experiment *results_experiment(const Results *results) {
    return results->experiment;
}

const DataSummary *results_data(const Results *results) {
    return &results->data;
}

int results_created_format(Results *results) {
    return (int)fmax(database_number(results->database, "SELECT created_format FROM _store"), 1);
}

int results_retry_count(Results *results) {
    return (int)database_number(results->database,
                                "SELECT count(*) FROM requests WHERE retry_of NOTNULL");
}

int results_budget(Results *results) {
    double extended = database_number(results->database, "SELECT budget FROM _store");
    return isnan(extended) ? results->experiment->search.trials : (int)extended;
}

const StoredRun *results_latest_run(const Results *results) {
    return &results->run;
}

bool results_has_master(const Results *results) {
    return results->run.state == RUN_LIVE || results->run.state == RUN_SILENT;
}

TrialState results_read_state(const Results *results, sqlite3_stmt *row, int column) {
    int state = text_find(trial_state_names, column_text(row, column));
    bool abandoned = state == TRIAL_RUNNING && !results_has_master(results);
    return state < 0 || abandoned ? TRIAL_INTERRUPTED : (TrialState)state;
}

bool results_begin_output(const Results *results, FileDraft *draft, const char *path,
                          Error *error) {
    if (path_same_file(results_path(results), path)) {
        return error_usage(error, "%s is the store itself; choose another file to write", path);
    }
    return file_begin(draft, path, error);
}

void stored_trial_free(StoredTrial *trial) {
    cJSON_Delete(trial->parameters);
    free(trial->reason);
}

enum { FIRST_METRIC_COLUMN = 9 };

static sqlite3_stmt *select_trials(Results *results, const char *clause) {
    char *metrics = fields_columns(&results->fields.of[FIELD_METRIC]);
    char *sql = text_format("SELECT trial, state, worker, started, finished, parameters, reason, "
                            "outdated, excluded%s FROM _trials %s",
                            metrics, clause);
    sqlite3_stmt *rows = database_prepare(results->database, sql, NULL);
    free(sql);
    free(metrics);
    return rows;
}

static void read_metrics(sqlite3_stmt *row, int first_column, const FieldList *fields,
                         Metrics *metrics) {
    for (int i = 0; i < fields->count; i++) {
        double value = column_number(row, first_column + i);
        if (!isnan(value)) {
            metrics_set(metrics, fields->items[i].name, value);
        }
    }
}

static void read_trial(const Results *results, sqlite3_stmt *row, StoredTrial *trial) {
    trial->number = sqlite3_column_int(row, 0);
    trial->state = results_read_state(results, row, 1);
    trial->worker = sqlite3_column_int(row, 2);
    trial->started = column_number(row, 3);
    trial->finished = column_number(row, 4);
    trial->parameters = json_restore(column_text(row, 5));
    if (results->created_format == 1) {
        space_restore_types(&results->experiment->space, trial->parameters);
    }
    space_add_defaults(&results->experiment->space, trial->parameters);
    trial->reason = trial->state == TRIAL_FAILED ? text_copy(column_text(row, 6)) : NULL;
    trial->outdated = sqlite3_column_int(row, 7);
    trial->excluded = sqlite3_column_int(row, 8);
    trial->metrics.count = 0;
    read_metrics(row, FIRST_METRIC_COLUMN, &results->fields.of[FIELD_METRIC], &trial->metrics);
}

bool results_trial(Results *results, int number, StoredTrial *trial, Error *error) {
    sqlite3_stmt *row = select_trials(results, "WHERE trial = ?");
    sqlite3_bind_int(row, 1, number);
    if (!database_step(results->database, row)) {
        return database_check(results->database, error) &&
               error_usage(error, "%s has no trial %d", results_path(results), number);
    }
    read_trial(results, row, trial);
    sqlite3_reset(row);
    return true;
}

char *results_attribute(Results *results, int number, const char *name) {
    sqlite3_stmt *row = database_prepare(
        results->database, "SELECT value FROM _attributes WHERE trial = ? AND name = ?", NULL);
    sqlite3_bind_int(row, 1, number);
    sqlite3_bind_text(row, 2, name, -1, SQLITE_STATIC);
    char *value = database_step(results->database, row) ? text_copy(column_text(row, 0)) : NULL;
    sqlite3_reset(row);
    return value;
}

cJSON *results_attributes(Results *results, int number) {
    sqlite3_stmt *row = database_prepare(
        results->database, "SELECT name, value, is_json FROM _attributes WHERE trial = ?", NULL);
    sqlite3_bind_int(row, 1, number);
    cJSON *attributes = memory_check(cJSON_CreateObject());
    while (database_step(results->database, row)) {
        const char *value = column_text(row, 1);
        cJSON_AddItemToObject(attributes, column_text(row, 0),
                              sqlite3_column_int(row, 2) ? json_restore(value)
                                                         : cJSON_CreateString(value));
    }
    return attributes;
}

char *results_log(Results *results, int number) {
    char *sql = text_format("SELECT log FROM _logs WHERE trial = %d", number);
    char *log = database_text(results->database, sql);
    free(sql);
    return log;
}

void results_last_report(Results *results, int number, Metrics *report) {
    const FieldList *fields = &results->fields.of[FIELD_CURVE];
    char *columns = fields_columns(fields);
    char *sql =
        text_format("SELECT step%s FROM _steps WHERE trial = ? ORDER BY step DESC", columns);
    sqlite3_stmt *row = database_prepare(results->database, sql, NULL);
    free(sql);
    free(columns);
    sqlite3_bind_int(row, 1, number);
    report->count = 0;
    if (database_step(results->database, row)) {
        read_metrics(row, 1, fields, report);
    }
    sqlite3_reset(row);
}

UnfinishedTrial results_unfinished_trial(Results *results, int number) {
    char *untimed = applier_untimed_seconds_sql(&results->fields);
    char *sql = text_format(
        "SELECT CASE state WHEN 'running' THEN %s ELSE spent_seconds END, earlier_seconds, "
        "(SELECT min(step) FROM _steps WHERE trial = ?2), "
        "(SELECT max(step) FROM _steps WHERE trial = ?2), "
        "(SELECT count(*) FROM _interruptions WHERE trial = ?2 AND worker_lost), "
        "(SELECT count(*) FROM interruptions WHERE trial = ?2 AND reason = '" REASON_MASTER_DIED
        "') + (state = 'running'), (SELECT count(*) FROM interruptions WHERE trial = ?2) + "
        "(state = 'running'), state != 'running' AND (SELECT reason FROM _interruptions WHERE "
        "trial = ?2 ORDER BY rowid DESC) = '" REASON_PAUSED "' FROM _trials WHERE trial = ?2",
        untimed);
    sqlite3_stmt *row = database_prepare(results->database, sql, NULL);
    free(sql);
    free(untimed);
    sqlite3_bind_int(row, 2, number);
    UnfinishedTrial trial = {.number = number};
    if (database_step(results->database, row)) {
        trial.earlier = (EarlierAttempts){
            .seconds = sqlite3_column_double(row, 0),
            .count = sqlite3_column_int(row, 6),
            .has_steps = sqlite3_column_type(row, 2) != SQLITE_NULL,
            .first_step = sqlite3_column_int(row, 2),
            .last_step = sqlite3_column_int(row, 3),
        };
        trial.seconds_before_last = sqlite3_column_double(row, 1);
        trial.losses = sqlite3_column_int(row, 4);
        trial.master_deaths = sqlite3_column_int(row, 5);
        trial.is_paused = sqlite3_column_int(row, 7);
    }
    sqlite3_reset(row);
    return trial;
}

bool results_learned_trial(Results *results, int number, cJSON **proposal, cJSON **suggestions,
                           Error *error) {
    sqlite3_stmt *row =
        database_prepare(results->database,
                         "SELECT coalesce(proposal, parameters), suggestions FROM "
                         "_trials LEFT JOIN _suggestions USING (trial) WHERE trial = ?",
                         NULL);
    sqlite3_bind_int(row, 1, number);
    bool found = database_step(results->database, row);
    *proposal = found ? json_restore(column_text(row, 0)) : NULL;
    *suggestions = found ? json_restore(column_text(row, 1)) : NULL;
    sqlite3_reset(row);
    return database_check(results->database, error);
}

int results_last_step(Results *results, int number) {
    sqlite3_stmt *row =
        database_prepare(results->database, "SELECT max(step) FROM _steps WHERE trial = ?", NULL);
    sqlite3_bind_int(row, 1, number);
    int step = database_step(results->database, row) ? sqlite3_column_int(row, 0) : 0;
    sqlite3_reset(row);
    return step;
}

int results_top(Results *results, int *numbers, int limit, Error *error) {
    const Goals *goals = &results->experiment->goals;
    const FieldList *metrics = &results->fields.of[FIELD_METRIC];
    // Among equals the front comes first, so that the first trial is that of the view `best`.
    char *clause = text_format("WHERE state = 'complete' AND NOT excluded ORDER BY f%d %s, "
                               "trial NOT IN (SELECT trial FROM _front), trial",
                               fields_id(metrics, goals->objectives[0].metric),
                               goals->objectives[0].maximize ? "DESC" : "ASC");
    sqlite3_stmt *rows = select_trials(results, clause);
    free(clause);
    int count = 0;
    while (count < limit && database_step(results->database, rows)) {
        StoredTrial trial;
        double outcomes[GOALS_MAX_OBJECTIVES + GOALS_MAX_CONSTRAINTS];
        read_trial(results, rows, &trial);
        goals_outcomes(goals, &trial.metrics, outcomes);
        if (front_admits(goals, outcomes)) {
            numbers[count++] = trial.number;
        }
        stored_trial_free(&trial);
    }
    sqlite3_reset(rows);
    if (!database_check(results->database, error)) {
        return 0;
    }
    if (count == 0) {
        error_set(error, ERROR_FAILURE, "%s has no complete trial%s", results_path(results),
                  goals->constraint_count ? " that meets the constraints" : "");
    }
    return count;
}

bool results_each_trial(Results *results, TrialVisitor *visit, void *context, Error *error) {
    sqlite3_stmt *rows = select_trials(results, "ORDER BY trial");
    while (database_step(results->database, rows)) {
        StoredTrial trial;
        read_trial(results, rows, &trial);
        visit(context, &trial);
        stored_trial_free(&trial);
    }
    return database_check(results->database, error);
}

long results_step_count(Results *results) {
    return lround(
        fmax(database_number(
                 results->database,
                 "SELECT (SELECT count(*) FROM _steps) + count(*) FROM _trials t WHERE finished "
                 "NOTNULL AND NOT EXISTS (SELECT * FROM _steps WHERE trial = t.trial)"),
             0));
}

static bool each_step(Results *results, const char *metric, bool unfinished_too,
                      CurveVisitor *visit, void *context, Error *error) {
    int field = fields_id(&results->fields.of[FIELD_CURVE], metric);
    if (!field) {
        return true;
    }
    char *sql = text_format("SELECT trial, step, f%d FROM _steps CROSS JOIN _trials USING (trial) "
                            "WHERE %s f%d NOTNULL ORDER BY trial, step",
                            field, unfinished_too ? "" : "finished NOTNULL AND", field);
    sqlite3_stmt *rows = database_prepare(results->database, sql, NULL);
    free(sql);
    while (database_step(results->database, rows)) {
        visit(context, sqlite3_column_int(rows, 0), sqlite3_column_int(rows, 1),
              sqlite3_column_double(rows, 2));
    }
    return database_check(results->database, error);
}

bool results_each_step(Results *results, const char *metric, CurveVisitor *visit, void *context,
                       Error *error) {
    return each_step(results, metric, false, visit, context, error);
}

bool results_each_step_so_far(Results *results, const char *metric, CurveVisitor *visit,
                              void *context, Error *error) {
    return each_step(results, metric, true, visit, context, error);
}

bool results_each_failure_kind(Results *results, int limit, FailureVisitor *visit, void *context,
                               Error *error) {
    sqlite3_stmt *rows = database_prepare(
        results->database,
        "SELECT reason, trials, latest, (SELECT log FROM failures WHERE trial = latest) FROM "
        "(SELECT reason, count(*) AS trials, max(trial) AS latest FROM _trials "
        "WHERE state = 'failed' GROUP BY 1 ORDER BY 2 DESC, 3 DESC LIMIT ?)",
        NULL);
    sqlite3_bind_int(rows, 1, limit);
    while (database_step(results->database, rows)) {
        visit(context, &(FailureKind){column_text(rows, 0), sqlite3_column_int(rows, 1),
                                      sqlite3_column_int(rows, 2), column_text(rows, 3)});
    }
    return database_check(results->database, error);
}

bool results_print_query(Results *results, const char *sql, FILE *out, RowFormat format,
                         Error *error) {
    return query_print(results->database, sql, out, format, error);
}
