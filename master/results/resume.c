#include "master/results/resume.h"

#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "master/results/results_private.h"
#include "master/store/format.h"
#include "master/store/lock.h"
#include "master/store/tally.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

// Each difference is written with "; " before it.
static void compare_setting(FILE *out, const char *key, const cJSON *before, const cJSON *now) {
    if (before && now && json_equal(before, now)) {
        return;
    }
    char *old_text = before ? json_print(before) : text_copy("unset");
    char *new_text = now ? json_print(now) : text_copy("unset");
    fprintf(out, "; %s was %.200s and is now %.200s", key, old_text, new_text);
    free(old_text);
    free(new_text);
}

static void compare_identities(FILE *out, const cJSON *before, const cJSON *now) {
    const cJSON *member;
    cJSON_ArrayForEach(member, before) {
        compare_setting(out, member->string, member, json_get(now, member->string));
    }
    cJSON_ArrayForEach(member, now) {
        if (!json_get(before, member->string)) {
            compare_setting(out, member->string, NULL, member);
        }
    }
}

// A conditional parameter may come and go with the choice that it belongs to.
static void list_absent_parameters(FILE *out, const Space *of, const Space *in, bool are_new) {
    for (int i = 0; i < of->count; i++) {
        const Parameter *parameter = &of->parameters[i];
        if (parameter->condition_count == 0 && space_find(in, parameter->name) < 0 &&
            !(are_new && parameter->earlier)) {
            fprintf(out, "; space.%s %s", parameter->name,
                    are_new ? "is new (give it a \"default\": the value that the stored trials had)"
                            : "is gone (to fix it, make it an ordinal of one value)");
        }
    }
}

bool results_check_comparable(const Results *results, const Experiment *experiment,
                              const DataSummary *data, Error *error) {
    char *differences;
    size_t length;
    FILE *out = text_stream(&differences, &length);
    cJSON *identity = experiment_identity(experiment);
    compare_identities(out, results->identity, identity);
    cJSON_Delete(identity);
    if (results->data.fingerprint != data->fingerprint) {
        fprintf(out,
                "; the data was %s (fingerprint %016" PRIx64 ") and is now %s (%016" PRIx64 ")",
                results->data.description, results->data.fingerprint, data->description,
                data->fingerprint);
    }
    const Space *before = &results->experiment->space;
    if (experiment->space.count > 0) {
        list_absent_parameters(out, &experiment->space, before, true);
        list_absent_parameters(out, before, &experiment->space, false);
    }
    fclose(out);
    bool same =
        length == 0 ||
        error_usage(error, "the results in %s are not comparable with this experiment:%.1500s",
                    results_path(results), differences + 1);
    free(differences);
    return same;
}

static bool holds_metric(Results *results, int field) {
    char *sql = text_format(
        "SELECT EXISTS (SELECT * FROM _trials WHERE state = 'complete' AND f%d NOTNULL)", field);
    bool held = field && database_number(results->database, sql) == 1;
    free(sql);
    return held;
}

static bool refuse_metric(Results *results, const char *metric, Error *error) {
    const FieldList *fields = &results->fields.of[FIELD_METRIC];
    const char **held = memory_new(fields->count + 1, sizeof *held);
    for (int i = 0, count = 0; i < fields->count; i++) {
        if (holds_metric(results, fields->items[i].id)) {
            held[count++] = fields->items[i].name;
        }
    }
    char *list = text_alternatives(held);
    error_set(error, ERROR_USAGE,
              "the trials in %s did not report \"%s\". Choose %.1500s, or start a new search with "
              "--store NEW.db",
              results_path(results), metric, list);
    free(list);
    free(held);
    return false;
}

static bool holds_state(Results *results, const char *states) {
    char *sql = text_format("SELECT EXISTS (SELECT * FROM _trials WHERE state IN (%s))", states);
    bool held = database_number(results->database, sql) == 1;
    free(sql);
    return held;
}

static bool check_goals(Results *results, const Goals *goals, Error *error) {
    if (!holds_state(results, "'complete'")) {
        return true;
    }
    for (int i = 0; i < goals_outcome_count(goals); i++) {
        const char *metric = goals_outcome_metric(goals, i);
        if (!holds_metric(results, fields_id(&results->fields.of[FIELD_METRIC], metric))) {
            return refuse_metric(results, metric, error);
        }
    }
    return true;
}

typedef struct {
    const Experiment *experiment;
    History *history;
    Resumption *resumption;
    Results *results;
    int left_out, abandoned;
} HistoryLoader;

// A trial that cannot run again stays interrupted, so that its number, by which a program may know
// its checkpoint, never passes to another configuration.
static void load_unfinished(HistoryLoader *loader, const StoredTrial *trial) {
    const Space *space = &loader->experiment->space;
    Resumption *resumption = loader->resumption;
    double config[SPACE_MAX_PARAMETERS];
    Error ignored;
    if (trial->outdated || resumption->outdates_failures ||
        !space_from_json(space, trial->parameters, config, &ignored) ||
        !space_allows(space, config)) {
        loader->abandoned++;
        return;
    }
    int position = history_start(loader->history, trial->number, config);
    loader->history->trials[position].state = TRIAL_INTERRUPTED;
    resumption->unfinished =
        memory_reserve(resumption->unfinished, &resumption->unfinished_capacity,
                       resumption->unfinished_count + 1, sizeof(UnfinishedTrial));
    resumption->unfinished[resumption->unfinished_count++] =
        results_unfinished_trial(loader->results, trial->number);
}

bool resume_adopt(const Experiment *experiment, History *history, const StoredTrial *trial,
                  Error *error) {
    const Space *space = &experiment->space;
    double config[SPACE_MAX_PARAMETERS];
    if (!space_from_result(space, trial->parameters, config, error)) {
        return false;
    }
    for (int i = 0; i < space->count; i++) {
        const Parameter *parameter = &space->parameters[i];
        if (parameter->log && config[i] <= 0 &&
            config[i] != cJSON_GetNumberValue(parameter->earlier)) {
            return error_usage(error, "%s is %g, which a log range cannot hold", parameter->name,
                               config[i]);
        }
    }
    double outcomes[GOALS_MAX_OBJECTIVES + GOALS_MAX_CONSTRAINTS];
    goals_outcomes(&experiment->goals, &trial->metrics, outcomes);
    // A pruned trial need not have got as far as every metric.
    int needed = trial->state == TRIAL_COMPLETE ? goals_outcome_count(&experiment->goals) : 0;
    for (int i = 0; i < needed; i++) {
        if (!isfinite(outcomes[i])) {
            return error_usage(error, "there is no value for \"%s\"",
                               goals_outcome_metric(&experiment->goals, i));
        }
    }
    int position = history_start(history, trial->number, config);
    history_set_cost(history, position, goals_cost(&experiment->goals, &trial->metrics));
    history_finish(history, position, trial->state, trial->state == TRIAL_FAILED ? NULL : outcomes);
    return true;
}

static void load_finished(HistoryLoader *loader, const StoredTrial *trial) {
    const Experiment *experiment = loader->experiment;
    double outcomes[GOALS_MAX_OBJECTIVES + GOALS_MAX_CONSTRAINTS];
    goals_outcomes(&experiment->goals, &trial->metrics, outcomes);
    tally_add(&loader->resumption->tally, &experiment->goals, trial->number, trial->state,
              trial->excluded ? NULL : outcomes);
    if (trial->outdated || loader->resumption->outdates_failures) {
        return;
    }
    Error ignored;
    if (!resume_adopt(experiment, loader->history, trial, &ignored)) {
        loader->left_out++;
    } else if (trial->excluded) {
        history_set_listed(loader->history, loader->history->count - 1, false);
    }
}

static void load_trial(void *context, const StoredTrial *trial) {
    HistoryLoader *loader = context;
    loader->resumption->last_number = trial->number;
    if (trial_is_finished(trial->state)) {
        load_finished(loader, trial);
    } else {
        load_unfinished(loader, trial);
    }
}

Resumption resume_nothing(const Experiment *experiment) {
    return (Resumption){.created_format = STORE_FORMAT, .budget = experiment->search.trials};
}

void resume_free(Resumption *resumption) {
    for (int i = 0; i < resumption->requests.count; i++) {
        cJSON_Delete(resumption->requests.waiting[i].parameters);
    }
    free(resumption->requests.waiting);
    free(resumption->unfinished);
}

void request_queue_add(RequestQueue *queue, ConfigRequest request) {
    queue->waiting =
        memory_reserve(queue->waiting, &queue->capacity, queue->count + 1, sizeof request);
    int place = queue->count++;
    for (; place > 0 && request.retry_of && !queue->waiting[place - 1].retry_of; place--) {
        queue->waiting[place] = queue->waiting[place - 1];
    }
    queue->waiting[place] = request;
}

void resume_requests(Results *results, RequestQueue *queue) {
    sqlite3_stmt *row = database_prepare(
        results->database,
        "SELECT request, retry_of, parameters, trial FROM _requests ORDER BY request", NULL);
    while (database_step(results->database, row)) {
        ConfigRequest request = {sqlite3_column_int(row, 0), sqlite3_column_int(row, 1), NULL};
        queue->last_id = request.id;
        queue->retries_started += request.retry_of && sqlite3_column_int(row, 3);
        if (sqlite3_column_type(row, 3) == SQLITE_NULL) {
            request.parameters = json_restore(column_text(row, 2));
            request_queue_add(queue, request);
        }
    }
}

bool resume_recount_best(Results *results, StoreTally *tally, Error *error) {
    const Goals *goals = &results->experiment->goals;
    sqlite3_stmt *rows = database_prepare(results->database, "SELECT trial FROM best", NULL);
    for (int i = 0; i < goals->objective_count; i++) {
        tally->best[i].trial = 0;
    }
    for (int i = 0; database_step(results->database, rows); i++) {
        StoredTrial trial;
        if (!results_trial(results, sqlite3_column_int(rows, 0), &trial, error)) {
            return false;
        }
        tally->best[i].trial = trial.number;
        tally->best[i].value = metrics_get(&trial.metrics, goals->objectives[i].metric);
        stored_trial_free(&trial);
    }
    return database_check(results->database, error);
}

static void keep_released_spellings(Results *results, const Experiment *experiment) {
    const char *changed =
        results_created_format(results) == 1 ? space_respell_as_released(&experiment->space) : NULL;
    if (changed) {
        log_note("space.%s: whole numbers are passed as they were to this store's first trials, as "
                 "1.0 in a list of numbers with a fraction and as 1 otherwise",
                 changed);
    }
}

// See store_take_number.
static void skip_reserved_numbers(Results *results, Resumption *resumption) {
    bool is_damaged = results->spool.damaged_lines > 0 || results->spool.missing_batches > 0;
    sqlite3_stmt *row = database_prepare(
        results->database, "SELECT max(reserved) FROM _runs WHERE ? OR boot ISNULL OR boot != ?",
        NULL);
    sqlite3_bind_int(row, 1, is_damaged);
    sqlite3_bind_text(row, 2, lock_boot().text, -1, SQLITE_TRANSIENT);
    if (database_step(results->database, row)) {
        resumption->last_number = (int)fmax(resumption->last_number, column_number(row, 0));
    }
    sqlite3_reset(row);
}

bool resume_load(Results *results, const Experiment *experiment, const DataSummary *data,
                 History *history, Resumption *resumption, Error *error) {
    Error difference;
    if (!results_check_comparable(results, experiment, data, &difference)) {
        if (holds_state(results, "'complete', 'pruned'")) {
            return error_usage(error,
                               "%s. Undo that to resume, or start a new search with --store NEW.db "
                               "(search.warm_start can carry these results over)",
                               difference.message);
        }
        resumption->outdates_failures = true;
    }
    keep_released_spellings(results, experiment);
    HistoryLoader loader = {
        .experiment = experiment, .history = history, .resumption = resumption, .results = results};
    resumption->created_format = results_created_format(results);
    if (experiment->search.trials == results->experiment->search.trials) {
        resumption->budget = results_budget(results);
    }
    if (!check_goals(results, &experiment->goals, error) ||
        !results_each_trial(results, load_trial, &loader, error)) {
        return false;
    }
    skip_reserved_numbers(results, resumption);
    resume_requests(results, &resumption->requests);
    if (loader.left_out > 0) {
        log_note("stored trials that no longer guide the search: %d (they have a choice that was "
                 "removed, or lack a parameter or metric that was added)",
                 loader.left_out);
    }
    if (loader.abandoned > 0) {
        log_note("interrupted trials that do not run again, since the experiment has changed: %d",
                 loader.abandoned);
    }
    return true;
}
