#include "master/results/trial_set.h"

#include "common/base/text.h"
#include "master/results/results_private.h"
#include "master/store/front.h"

#include <math.h>
#include <stdlib.h>

static void add_trial(void *context, const StoredTrial *trial) {
    TrialSet *set = context;
    const Goals *goals = &set->experiment->goals;
    double *values = memory_new(set->metric_count + goals_outcome_count(goals), sizeof(double));
    for (int i = 0; i < set->metric_count; i++) {
        values[i] = metrics_get(&trial->metrics, set->metric_names[i]);
    }
    double *outcomes = values + set->metric_count;
    goals_outcomes(goals, &trial->metrics, outcomes);
    set->trials =
        memory_reserve(set->trials, &set->trial_capacity, set->count + 1, sizeof(TrialRecord));
    set->trials[set->count++] = (TrialRecord){
        .number = trial->number,
        .state = trial->state,
        .worker = trial->worker,
        .started = trial->started,
        .finished = trial->finished,
        .parameters = cJSON_Duplicate(trial->parameters, true),
        .reason = trial->reason ? text_copy(trial->reason) : NULL,
        .metrics = values,
        .outcomes = outcomes,
        .excluded = trial->excluded,
        .eligible =
            trial->state == TRIAL_COMPLETE && !trial->excluded && front_admits(goals, outcomes),
    };
}

static int compare_number(const void *number, const void *trial) {
    return *(const int *)number - ((const TrialRecord *)trial)->number;
}

static TrialRecord *find(const TrialSet *set, int number) {
    return set->count
               ? bsearch(&number, set->trials, set->count, sizeof(TrialRecord), compare_number)
               : NULL;
}

const TrialRecord *trial_set_find(const TrialSet *set, int number) {
    return find(set, number);
}

static void mark_front(TrialSet *set, Database *database) {
    sqlite3_stmt *rows = database_prepare(database, "SELECT trial FROM _front", NULL);
    while (database_step(database, rows)) {
        TrialRecord *trial = find(set, sqlite3_column_int(rows, 0));
        if (trial) {
            trial->on_front = true;
        }
    }
}

static void load_attempts(TrialSet *set, Results *results) {
    sqlite3_stmt *rows = database_prepare(
        results->database,
        "SELECT trial, worker, state, started + shift, ended + shift FROM _attempts JOIN (SELECT "
        "run, total(heartbeat - started) OVER (ORDER BY run) - heartbeat AS shift FROM _runs) "
        "USING (run) ORDER BY 5, 1",
        NULL);
    while (database_step(results->database, rows)) {
        set->attempts = memory_reserve(set->attempts, &set->attempt_capacity,
                                       set->attempt_count + 1, sizeof(StoredAttempt));
        set->attempts[set->attempt_count++] = (StoredAttempt){
            .trial = sqlite3_column_int(rows, 0),
            .worker = sqlite3_column_int(rows, 1),
            .state = results_read_state(results, rows, 2),
            .start = column_number(rows, 3),
            .end = column_number(rows, 4),
        };
    }
}

bool trial_set_load(TrialSet *set, Results *results, Error *error) {
    const FieldList *metrics = &results->fields.of[FIELD_METRIC];
    *set = (TrialSet){
        .results = results, .experiment = results->experiment, .metric_count = metrics->count};
    set->metric_names = memory_new(metrics->count, sizeof(char *));
    for (int i = 0; i < metrics->count; i++) {
        set->metric_names[i] = metrics->items[i].name;
    }
    if (!results_each_trial(results, add_trial, set, error)) {
        return false;
    }
    mark_front(set, results->database);
    load_attempts(set, results);
    set->worker_count = (int)fmax(
        0, database_number(results->database, "SELECT count(DISTINCT worker) FROM _trials"));
    set->worker_use =
        database_number(results->database,
                        "SELECT sum(busy_seconds) / sum(busy_seconds + idle_seconds) FROM workers");
    return database_check(results->database, error);
}

void trial_set_free(TrialSet *set) {
    for (int i = 0; i < set->count; i++) {
        cJSON_Delete(set->trials[i].parameters);
        free(set->trials[i].reason);
        free(set->trials[i].metrics);
    }
    free(set->trials);
    free(set->attempts);
    free(set->metric_names);
}

typedef struct {
    const TrialSet *set;
    int objective;
} RankContext;

static int compare_rank(const void *a, const void *b, void *context) {
    const RankContext *ranking = context;
    const Goals *goals = &ranking->set->experiment->goals;
    const TrialRecord *left = &ranking->set->trials[*(const int *)a];
    const TrialRecord *right = &ranking->set->trials[*(const int *)b];
    double left_loss = goals_loss(goals, left->outcomes, ranking->objective);
    double right_loss = goals_loss(goals, right->outcomes, ranking->objective);
    if (left_loss != right_loss) {
        return left_loss < right_loss ? -1 : 1;
    }
    return left->on_front != right->on_front ? right->on_front - left->on_front
                                             : left->number - right->number;
}

int *trial_set_rank(const TrialSet *set, int objective, int *count) {
    int *positions = memory_new(set->count, sizeof(int));
    *count = 0;
    for (int i = 0; i < set->count; i++) {
        if (set->trials[i].eligible) {
            positions[(*count)++] = i;
        }
    }
    qsort_r(positions, *count, sizeof(int), compare_rank, &(RankContext){set, objective});
    return positions;
}
