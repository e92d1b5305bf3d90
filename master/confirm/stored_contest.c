#include "master/confirm/stored_contest.h"

#include "common/base/text.h"
#include "common/statistics/pareto.h"
#include "master/results/results_private.h"
#include "master/results/trial_set.h"

#include <math.h>
#include <stdlib.h>

enum { FIRST_OUTCOME_COLUMN = 4 };

static sqlite3_stmt *select_repeats(Results *results) {
    const Goals *goals = &results->experiment->goals;
    sqlite3_str *sql = sqlite3_str_new(NULL);
    sqlite3_str_appendall(sql, "SELECT repeat, seed, state, seconds");
    for (int i = 0; i < goals_outcome_count(goals); i++) {
        const char *metric = goals_outcome_metric(goals, i);
        int field = fields_id(&results->fields.of[FIELD_CONFIRMATION], metric);
        const char *other = text_equal(metric, "seconds") ? ", seconds" : ", NULL";
        sqlite3_str_appendf(sql, field ? ", f%d" : other, field);
    }
    sqlite3_str_appendf(sql, " FROM _confirmations WHERE trial = ? AND repeat BETWEEN 1 AND %d",
                        TRIAL_MAX_REPEATS);
    char *text = memory_check(sqlite3_str_finish(sql));
    sqlite3_stmt *rows = database_prepare(results->database, text, NULL);
    sqlite3_free(text);
    return rows;
}

static SeedRun read_repeat(const Goals *goals, sqlite3_stmt *row) {
    const char *state = column_text(row, 2);
    if (!text_equal(state, trial_state_names[TRIAL_COMPLETE])) {
        bool failed = text_equal(state, trial_state_names[TRIAL_FAILED]);
        return (SeedRun){.state = failed ? REPEAT_FAILED : REPEAT_MISSING,
                         .spent_seconds = failed ? 0 : sqlite3_column_double(row, 3)};
    }
    SeedRun repeat = {.state = REPEAT_COMPLETE};
    for (int i = 0; i < goals_outcome_count(goals); i++) {
        repeat.outcomes[i] = column_number(row, FIRST_OUTCOME_COLUMN + i);
        repeat.state = isnan(repeat.outcomes[i]) ? REPEAT_MISSING : repeat.state;
    }
    return repeat;
}

Contender *stored_contest_add(Contest *contest, Results *results, int trial, Error *error) {
    StoredTrial stored;
    if (!results_trial(results, trial, &stored, error)) {
        return NULL;
    }
    Contender *contender = contest_add(contest, trial);
    for (int i = 0; i < contest->goals->objective_count; i++) {
        contender->searched[i] = metrics_get(&stored.metrics, contest->goals->objectives[i].metric);
    }
    stored_trial_free(&stored);
    sqlite3_stmt *rows = select_repeats(results);
    sqlite3_bind_int(rows, 1, trial);
    while (database_step(results->database, rows)) {
        int repeat = sqlite3_column_int(rows, 0);
        if (sqlite3_column_int64(rows, 1) ==
            trial_seed(results->experiment->seed, trial_confirmation_number(trial, repeat))) {
            *contender_repeat(contender, repeat) = read_repeat(contest->goals, rows);
        }
    }
    return database_check(results->database, error) ? contender : NULL;
}

Contest stored_contest_read(Results *results) {
    Contest contest = {.goals = &results->experiment->goals};
    sqlite3_stmt *rows = database_prepare(
        results->database,
        "SELECT DISTINCT trial FROM _confirmations c CROSS JOIN _trials USING (trial) "
        "WHERE NOT excluded AND c.state = 'complete' ORDER BY trial",
        NULL);
    while (database_step(results->database, rows)) {
        Error left_to_the_caller; // the database remembers it
        stored_contest_add(&contest, results, sqlite3_column_int(rows, 0), &left_to_the_caller);
    }
    contest_rank(&contest);
    return contest;
}

static int choose_spread(const TrialSet *set, int *trials, int count) {
    const Goals *goals = &set->experiment->goals;
    int dimension = goals->objective_count, size = 0;
    double *points = memory_new((size_t)set->count * dimension, sizeof(double));
    int *numbers = memory_new(set->count, sizeof(int));
    for (const TrialRecord *trial = set->trials; trial < set->trials + set->count; trial++) {
        for (int i = 0; i < dimension; i++) {
            points[size * dimension + i] = goals_loss(goals, trial->outcomes, i);
        }
        numbers[size] = trial->number;
        size += trial->on_front;
    }
    for (int i = 0; i < dimension; i++) {
        double low = INFINITY, high = -INFINITY;
        for (int p = 0; p < size; p++) {
            low = fmin(low, points[p * dimension + i]);
            high = fmax(high, points[p * dimension + i]);
        }
        for (int p = 0; p < size && high > low; p++) {
            points[p * dimension + i] = (points[p * dimension + i] - low) / (high - low);
        }
    }
    count = count < size ? count : size;
    pareto_choose_spread(points, size, dimension, count, trials);
    for (int i = 0; i < count; i++) {
        trials[i] = numbers[trials[i]];
    }
    free(numbers);
    free(points);
    return count;
}

int stored_contest_choose(Results *results, int *trials, int count, Error *error) {
    int found = results_top(results, trials, count, error);
    if (found == 0 || results->experiment->goals.objective_count == 1) {
        return found;
    }
    TrialSet set;
    found = trial_set_load(&set, results, error) ? choose_spread(&set, trials, count) : 0;
    trial_set_free(&set);
    return found;
}
