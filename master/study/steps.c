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
    Metrics **last_reports; // by position, for the pending trials
    const char *metric;
    int measure; // or -1 for a metric that only the last reports keep
} CurveReader;

static void read_step(void *context, int number, int step, double value) {
    CurveReader *reader = context;
    int position = number <= reader->last_number ? reader->positions[number] - 1 : -1;
    if (position < 0) {
        return;
    }
    if (reader->measure >= 0) {
        history_record(reader->history, position, reader->measure, step, value);
    }
    if (reader->last_reports[position] != NULL) {
        metrics_set(reader->last_reports[position], reader->metric, value);
    }
}

static CurveReader curve_reader_make(History *history) {
    CurveReader reader = {history, .last_reports = memory_new(history->count, sizeof(Metrics *))};
    for (int i = 0; i < history->count; i++) {
        reader.last_number = (int)fmax(reader.last_number, history->trials[i].number);
    }
    reader.positions = memory_new(reader.last_number + 1, sizeof(int));
    for (int i = 0; i < history->count; i++) {
        bool is_pending = !trial_is_finished(history->trials[i].state);
        if (is_pending || i >= history->count - CURVES_RESTORED) {
            reader.positions[history->trials[i].number] = i + 1;
        }
        reader.last_reports[i] = is_pending ? memory_new(1, sizeof(Metrics)) : NULL;
    }
    return reader;
}

static bool read_curves(const Goals *goals, Results *results, CurveReader *reader, Error *error) {
    for (reader->measure = -1; reader->measure <= goals_outcome_count(goals); reader->measure++) {
        reader->metric =
            reader->measure < 0 ? "seconds" : goals_measure_metric(goals, reader->measure);
        bool is_needed = reader->measure >= 0 || reader->history->pending_count > 0;
        if (reader->metric && is_needed &&
            !results_each_step_so_far(results, reader->metric, read_step, reader, error)) {
            return false;
        }
    }
    return true;
}

bool steps_restore(Study *study, const char *store_path, Error *error) {
    History *history = &study->history;
    if (!needs_steps(study)) {
        return true;
    }
    Results *results = results_open(store_path, error);
    if (results == NULL) {
        return false;
    }
    study->steps = results_step_count(results);
    CurveReader reader = curve_reader_make(history);
    bool read = read_curves(&study->experiment->goals, results, &reader, error);
    results_close(results);
    for (int position = 0; position < history->count; position++) {
        QueuedTrial queued;
        if (read && reader.last_reports[position] && history->trials[position].curves &&
            pausing_is_possible(study->experiment) &&
            trial_queue_remove(study->queue, position, &queued)) {
            pausing_add(study, &queued, reader.last_reports[position]);
        }
        free(reader.last_reports[position]);
    }
    free(reader.last_reports);
    free(reader.positions);
    return read;
}
