#include "master/study/steps.h"

#include "master/results/results.h"
#include "master/study/pausing.h"

#include <math.h>
#include <stdlib.h>

// The finished trials whose curves are read back.
enum { CURVES_RESTORED = 4000 };

static bool needs_steps(const Study *study) {
    return study->experiment->search.pruner != PRUNER_NONE || study->experiment->search.steps > 0;
}

bool steps_record(Study *study, int position, int step, const Metrics *metrics) {
    const Goals *goals = &study->experiment->goals;
    bool reached = false, is_whole = true;
    study->steps++;
    for (int i = 0; i <= goals_outcome_count(goals) && needs_steps(study); i++) {
        const char *metric = goals_measure_metric(goals, i);
        double value = metric ? metrics_get(metrics, metric) : NAN;
        bool is_new = history_record(&study->history, position, i, step, value);
        if (i < goals_outcome_count(goals)) {
            reached |= is_new;
            is_whole &= isfinite(value);
        }
    }
    return reached && is_whole;
}

bool steps_are_spent(const Study *study) {
    return study->experiment->search.steps > 0 && study->steps >= study->experiment->search.steps;
}

typedef struct {
    History *history;
    int *positions; // by trial, plus one; 0 for those that are not restored
    int last_number;
    int measure;
} CurveReader;

static void read_step(void *context, int number, int step, double value) {
    CurveReader *reader = context;
    int position = number <= reader->last_number ? reader->positions[number] - 1 : -1;
    if (position >= 0) {
        history_record(reader->history, position, reader->measure, step, value);
    }
}

static bool read_curves(Study *study, Results *results, Error *error) {
    History *history = &study->history;
    CurveReader reader = {.history = history};
    for (int i = 0; i < history->count; i++) {
        reader.last_number = (int)fmax(reader.last_number, history->trials[i].number);
    }
    reader.positions = memory_new(reader.last_number + 1, sizeof(int));
    for (int i = 0; i < history->count; i++) {
        if (!trial_is_finished(history->trials[i].state) || i >= history->count - CURVES_RESTORED) {
            reader.positions[history->trials[i].number] = i + 1;
        }
    }
    bool read = true;
    for (; read && reader.measure <= history->outcome_count; reader.measure++) {
        const char *metric = goals_measure_metric(&study->experiment->goals, reader.measure);
        read = !metric || results_each_step_so_far(results, metric, read_step, &reader, error);
    }
    free(reader.positions);
    return read;
}

// A trial that was only interrupted stays in the queue, unless all that it lacks is its result.
static void restore_paused(Study *study, Results *results) {
    archive_update(&study->archive, &study->history, study->history.finished_count);
    for (int position = 0; position < study->history.count; position++) {
        const Trial *trial = &study->history.trials[position];
        QueuedTrial queued;
        if (!trial_is_finished(trial->state) && trial->curves &&
            (store_unfinished_trial(study->store, trial->number).is_paused ||
             pausing_may_be_done(study, position)) &&
            trial_queue_remove(study->queue, position, &queued)) {
            Metrics last_report = {0};
            results_last_report(results, trial->number, &last_report);
            pausing_add(study, &queued, &last_report);
        }
    }
}

bool steps_restore(Study *study, const char *store_path, Error *error) {
    if (!needs_steps(study)) {
        return true;
    }
    Results *results = results_open(store_path, error);
    if (results == NULL) {
        return false;
    }
    study->steps = results_step_count(results);
    bool read = read_curves(study, results, error);
    if (read && pausing_is_possible(study->experiment)) {
        restore_paused(study, results);
    }
    results_close(results);
    return read;
}
