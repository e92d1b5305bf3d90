#include "master/steering/effect.h"

#include "common/base/json.h"
#include "common/experiment/partial.h"
#include "master/exchange/cell_value.h"
#include "master/results/results_private.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { TRIALS_NAMED = 12 };

typedef struct {
    const Order *order;
    Results *results;
    OrderEffect *effect;
    size_t capacity;
    FILE *remarks; // sentences for the end of the answer, each after a space
    Error *error;
} Planning;

static bool read_assignment(Planning *planning, const char *assignment) {
    const Space *space = &planning->results->experiment->space;
    const char *sign = strchr(assignment, '=');
    if (!sign || sign == assignment) {
        return error_usage(planning->error, "expected NAME=VALUE, not \"%.200s\"", assignment);
    }
    char *name = text_format("%.*s", (int)(sign - assignment), assignment);
    int position = space_find(space, name);
    bool ok = !json_get(planning->effect->added, name) ||
              error_usage(planning->error, "%.200s is given twice", name);
    if (position < 0 && planning->results->learns_space) {
        fprintf(planning->remarks, " No trial has asked for \"%.200s\" so far.", name);
    }
    json_set(planning->effect->added, name,
             typed_value(sign + 1, position < 0 ? NULL : &space->parameters[position]));
    free(name);
    return ok;
}

static bool check_added(Planning *planning) {
    const Space *space = &planning->results->experiment->space;
    double given[SPACE_MAX_PARAMETERS];
    if (!partial_read(space, planning->effect->added, given, planning->error)) {
        return false;
    }
    for (int i = 0; i < space->count; i++) {
        const Parameter *parameter = &space->parameters[i];
        if (!isnan(given[i])) {
            json_set(planning->effect->added, parameter->name,
                     parameter_to_json(parameter, given[i]));
        } else if (json_get(planning->effect->added, parameter->name)) {
            return error_usage(planning->error, "%s is inactive with the other values given",
                               parameter->name);
        }
    }
    return true;
}

// Of the budget: the trials that have started, apart from retries.
static int count_spent(Results *results) {
    return (int)fmax(
        0, database_number(results->database,
                           "SELECT count(*) FROM _trials WHERE trial NOT IN (SELECT trial FROM "
                           "_requests WHERE retry_of NOTNULL AND trial NOTNULL)"));
}

static char *plan_addition(Planning *planning) {
    Results *results = planning->results;
    const StringList *operands = &planning->order->operands;
    planning->effect->added = memory_check(cJSON_CreateObject());
    for (size_t i = 0; i < operands->count; i++) {
        if (!read_assignment(planning, operands->items[i])) {
            return NULL;
        }
    }
    if (!results->learns_space && !check_added(planning)) {
        return NULL;
    }
    int budget = results_budget(results);
    double ahead = database_number(
        results->database, "SELECT count(*) FROM _requests WHERE trial ISNULL AND retry_of ISNULL");
    if (budget > 0 && count_spent(results) + ahead >= budget) {
        fprintf(planning->remarks,
                " The budget of %d trials leaves no room for it until `wfhps extend` raises it.",
                budget);
    }
    char *values = json_print(planning->effect->added);
    char *answer = text_format("Queued %.1000s.", values);
    free(values);
    return answer;
}

static char *plan_budget(Planning *planning) {
    const StringList *operands = &planning->order->operands;
    int *budget = &planning->effect->budget;
    if (!order_read_number(operands->count ? operands->items[0] : "", "a budget", budget,
                           planning->error)) {
        return NULL;
    }
    return text_format("The budget is now %d trials, of which %d have started.", *budget,
                       count_spent(planning->results));
}

static AffectedTrial *add_affected(Planning *planning, int number) {
    OrderEffect *effect = planning->effect;
    effect->trials = memory_reserve(effect->trials, &planning->capacity, effect->trial_count + 1,
                                    sizeof(AffectedTrial));
    effect->trials[effect->trial_count] = (AffectedTrial){.number = number};
    return &effect->trials[effect->trial_count++];
}

// A trial may finish while the order is on its way, which does not spare the others.
static bool plan_stop(Planning *planning, const StoredTrial *trial) {
    if (trial_is_finished(trial->state)) {
        fprintf(planning->remarks, " Trial %d is already %s.", trial->number,
                trial_state_names[trial->state]);
        return true;
    }
    AffectedTrial *affected = add_affected(planning, trial->number);
    UnfinishedTrial progress = results_unfinished_trial(planning->results, trial->number);
    affected->result = memory_new(1, sizeof(Metrics));
    results_last_report(planning->results, trial->number, affected->result);
    metrics_set(affected->result, "seconds", progress.earlier.seconds);
    affected->attempt_seconds = progress.earlier.seconds - progress.seconds_before_last;
    return true;
}

static bool can_run_again(const Results *results, const StoredTrial *trial) {
    const Space *space = &results->experiment->space;
    double config[SPACE_MAX_PARAMETERS];
    Error ignored;
    return results->learns_space || (space_from_json(space, trial->parameters, config, &ignored) &&
                                     space_allows(space, config));
}

static bool waits_for_retry(Results *results, int number) {
    sqlite3_stmt *row = database_prepare(
        results->database, "SELECT 1 FROM _requests WHERE retry_of = ? AND trial ISNULL", NULL);
    sqlite3_bind_int(row, 1, number);
    bool found = database_step(results->database, row);
    sqlite3_reset(row);
    return found;
}

static bool plan_retry(Planning *planning, const StoredTrial *trial) {
    if (trial->state != TRIAL_FAILED) {
        return error_usage(planning->error,
                           "trial %d is %s, not failed; `wfhps add` runs any configuration again",
                           trial->number, trial_state_names[trial->state]);
    }
    if (!can_run_again(planning->results, trial)) {
        fprintf(planning->remarks, " Trial %d lies outside the present space.", trial->number);
    } else if (planning->order->operands.count > 0 &&
               waits_for_retry(planning->results, trial->number)) {
        fprintf(planning->remarks, " Trial %d is queued already.", trial->number);
    } else {
        add_affected(planning, trial->number)->parameters =
            cJSON_Duplicate(trial->parameters, true);
    }
    return true;
}

static bool plan_exclusion(Planning *planning, const StoredTrial *trial) {
    add_affected(planning, trial->number)->guides = planning->order->undo && !trial->outdated;
    return trial_is_finished(trial->state) ||
           error_usage(planning->error, "trial %d has not finished; `wfhps stop` ends it",
                       trial->number);
}

typedef bool TrialPlanner(Planning *planning, const StoredTrial *trial);

static bool plan_trial(Planning *planning, int number, TrialPlanner *plan) {
    StoredTrial trial;
    if (!results_trial(planning->results, number, &trial, planning->error)) {
        return false;
    }
    bool ok = plan(planning, &trial);
    stored_trial_free(&trial);
    return ok;
}

static int compare_numbers(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

static bool plan_named_trials(Planning *planning, TrialPlanner *plan) {
    const StringList *operands = &planning->order->operands;
    int *numbers = memory_new(operands->count + 1, sizeof(int));
    bool ok = true;
    for (size_t i = 0; ok && i < operands->count; i++) {
        ok = order_read_number(operands->items[i], "a trial", &numbers[i], planning->error);
    }
    if (ok) {
        qsort(numbers, operands->count, sizeof(int), compare_numbers);
    }
    for (size_t i = 0; ok && i < operands->count; i++) {
        ok = numbers[i] == numbers[i + 1] || plan_trial(planning, numbers[i], plan);
    }
    free(numbers);
    return ok;
}

static bool plan_all_failures(Planning *planning) {
    Database *database = planning->results->database;
    sqlite3_stmt *rows = database_prepare(
        database,
        "SELECT trial FROM _trials WHERE state = 'failed' AND trial NOT IN (SELECT retry_of FROM "
        "requests WHERE retry_of NOTNULL) ORDER BY trial",
        NULL);
    bool ok = true;
    while (ok && database_step(database, rows)) {
        ok = plan_trial(planning, sqlite3_column_int(rows, 0), plan_retry);
    }
    sqlite3_reset(rows);
    return ok;
}

// As in "Stopped trials 3, 4 and 9."
static char *name_affected(const OrderEffect *effect, const char *before, const char *after) {
    int count = effect->trial_count;
    if (count > TRIALS_NAMED) {
        return text_format("%s %d trials%s.", before, count, after);
    }
    char *text;
    size_t length;
    FILE *out = text_stream(&text, &length);
    fprintf(out, "%s trial%s", before, count == 1 ? " " : "s ");
    for (int i = 0; i < count; i++) {
        const char *separator = i == count - 1 ? " and " : ", ";
        fprintf(out, "%s%d", i == 0 ? "" : separator, effect->trials[i].number);
    }
    fprintf(out, "%s.", after);
    fclose(out);
    return text;
}

static char *plan_stops(Planning *planning) {
    if (order_drains(planning->order)) {
        return text_format("Draining: no more trials start, and %.0f may finish.",
                           database_number(planning->results->database,
                                           "SELECT count(*) FROM _trials WHERE state = 'running'"));
    }
    bool ok = plan_named_trials(planning, plan_stop) &&
              (planning->effect->trial_count > 0 ||
               error_fail(planning->error, "there is nothing to stop."));
    return ok ? name_affected(planning->effect, "Stopped", "") : NULL;
}

static char *plan_retries(Planning *planning) {
    if (planning->order->operands.count == 0) {
        if (!plan_all_failures(planning)) {
            return NULL;
        }
        if (planning->effect->trial_count == 0) {
            return text_copy("No failed trial is left to retry.");
        }
    } else if (!plan_named_trials(planning, plan_retry) ||
               !(planning->effect->trial_count > 0 ||
                 error_fail(planning->error, "there is nothing to retry."))) {
        return NULL;
    }
    return name_affected(planning->effect, "Queued", " again, outside the budget");
}

static char *plan_exclusions(Planning *planning) {
    bool undo = planning->order->undo;
    return plan_named_trials(planning, plan_exclusion)
               ? name_affected(planning->effect, undo ? "Included" : "Excluded",
                               undo ? " again" : "")
               : NULL;
}

OrderEffect effect_work_out(const Order *order, Results *results) {
    // Each returns the answer's first sentence, or NULL for a refusal.
    static char *(*const planners[])(Planning *) = {
        [ORDER_ADD] = plan_addition,  [ORDER_EXTEND] = plan_budget,      [ORDER_STOP] = plan_stops,
        [ORDER_RETRY] = plan_retries, [ORDER_EXCLUDE] = plan_exclusions,
    };
    OrderEffect effect = {0};
    Error refusal = {0};
    char *remarks;
    size_t length;
    Planning planning = {order, results, &effect, 0, text_stream(&remarks, &length), &refusal};
    char *answer = planners[order->kind](&planning);
    fclose(planning.remarks);
    if (database_check(results->database, &refusal) && answer) {
        error_set(&effect.answer, ERROR_NONE, "%s%s", answer, remarks);
    } else {
        effect_free(&effect);
        error_set(&effect.answer, refusal.kind, "%s%s", refusal.message,
                  text_ends_with(refusal.message, ".") ? remarks : "");
    }
    free(answer);
    free(remarks);
    return effect;
}

void effect_free(OrderEffect *effect) {
    for (int i = 0; i < effect->trial_count; i++) {
        cJSON_Delete(effect->trials[i].parameters);
        free(effect->trials[i].result);
    }
    free(effect->trials);
    cJSON_Delete(effect->added);
    *effect = (OrderEffect){0};
}

void effect_store(const OrderEffect *effect, const Order *order, Store *store) {
    char *command = order_describe(order);
    store_order_answered(store, order->id, command, &effect->answer);
    free(command);
    if (effect->answer.kind != ERROR_NONE) {
        return;
    }
    if (order->kind == ORDER_ADD) {
        store_request(store, effect->added, 0);
    } else if (order->kind == ORDER_EXTEND) {
        store_extend(store, effect->budget);
    } else if (order_drains(order)) {
        store_drain(store);
    }
    for (const AffectedTrial *trial = effect->trials; trial < effect->trials + effect->trial_count;
         trial++) {
        if (order->kind == ORDER_RETRY) {
            store_request(store, trial->parameters, trial->number);
        } else if (order->kind == ORDER_EXCLUDE) {
            store_trial_excluded(store, trial->number, !order->undo);
        }
    }
}
