// Runs a study on simulated workers, with learning curves that the parent process supplies. The
// master's own time counts for nothing. Usage: simulated_search EXPERIMENT WORKERS SECONDS
//
// For each new trial it prints "evaluate PARAMETERS", and reads doubles: the number of rows, then
// for each row the seconds so far and the objectives. One row is a result without steps, and none
// is a failure. For each attempt that ends it prints "ended TRIAL STATE ALL_STEPS TIME".
#include "common/base/log.h"
#include "master/study/stop.h"
#include "model/registry/registry.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    double *rows;
    int count, reported;
} SuppliedCurve;

typedef struct {
    TrialAttempt attempt;
    bool is_busy;
    double origin; // when its trial would have started, had it never been paused
    double due;    // the time of its next report
} SimulatedWorker;

typedef struct {
    Study *study;
    int width;             // of a curve's row
    SuppliedCurve *curves; // by trial
    int curve_count;
    size_t curve_capacity;
    SimulatedWorker *workers;
    int worker_count;
    double now;
    long steps;
} SimulatedSearch;

static void read_doubles(double *values, size_t count) {
    if (fread(values, sizeof *values, count, stdin) != count) {
        exit(EXIT_FAILURE);
    }
}

static void fetch_curve(SimulatedSearch *search, const TrialAttempt *attempt) {
    cJSON *parameters = study_parameters(search->study, attempt);
    char *text = memory_check(cJSON_PrintUnformatted(parameters));
    printf("evaluate %s\n", text);
    fflush(stdout);
    free(text);
    cJSON_Delete(parameters);
    double count;
    read_doubles(&count, 1);
    SuppliedCurve curve = {memory_new((size_t)(count + 1) * search->width, sizeof(double)),
                           (int)count, 0};
    read_doubles(curve.rows, (size_t)curve.count * search->width);
    search->curves = memory_reserve(search->curves, &search->curve_capacity,
                                    search->curve_count + 1, sizeof curve);
    search->curves[search->curve_count++] = curve;
}

static double seconds_after(const SimulatedSearch *search, const SuppliedCurve *curve, int rows) {
    return rows > 0 ? curve->rows[(rows - 1) * search->width] : 0;
}

static void start_attempts(SimulatedSearch *search) {
    for (int i = 0; i < search->worker_count; i++) {
        SimulatedWorker *worker = &search->workers[i];
        // Free workers only ever wait at the start, when there is nothing to model.
        if (worker->is_busy || study_stop_reason(search->study) != STOP_NONE ||
            !study_ask(search->study, i + 1, 0, &worker->attempt)) {
            continue;
        }
        if (worker->attempt.trial > search->curve_count) {
            fetch_curve(search, &worker->attempt);
        }
        const SuppliedCurve *curve = &search->curves[worker->attempt.trial - 1];
        worker->is_busy = true;
        worker->origin = search->now - seconds_after(search, curve, curve->reported);
        worker->due = worker->origin + seconds_after(search, curve, curve->reported + 1);
    }
}

static void report(SimulatedSearch *search, SimulatedWorker *worker) {
    const Goals *goals = &search->study->experiment->goals;
    int trial = worker->attempt.trial;
    SuppliedCurve *curve = &search->curves[trial - 1];
    const double *row = &curve->rows[curve->reported++ * search->width];
    Metrics metrics;
    metrics.count = 0;
    metrics_set(&metrics, "seconds", row[0]);
    for (int i = 0; i < goals->objective_count; i++) {
        metrics_set(&metrics, goals->objectives[i].metric, row[1 + i]);
    }
    search->steps += curve->count > 1;
    bool stopped = curve->count > 1 &&
                   study_report_step(search->study, &worker->attempt, curve->reported, &metrics);
    if (!stopped && curve->reported < curve->count) {
        worker->due = worker->origin + seconds_after(search, curve, curve->reported + 1);
        return;
    }
    AttemptResult result = {.metrics = &metrics, .failure = curve->count ? NULL : "it failed"};
    TrialState state = TRIAL_INTERRUPTED;
    if (worker->attempt.is_pausing) {
        study_tell_interrupted(search->study, &worker->attempt, &result, NULL);
    } else {
        state = study_tell(search->study, &worker->attempt, &result);
    }
    printf("ended %d %s %ld %.9g\n", trial, trial_state_names[state], search->steps, search->now);
    worker->is_busy = false;
    start_attempts(search);
}

static SimulatedWorker *next_due(const SimulatedSearch *search, double deadline) {
    SimulatedWorker *first = NULL;
    for (int i = 0; i < search->worker_count; i++) {
        SimulatedWorker *worker = &search->workers[i];
        if (worker->is_busy && worker->due <= deadline && (!first || worker->due < first->due)) {
            first = worker;
        }
    }
    return first;
}

static void simulate(Study *study, int worker_count, double deadline) {
    SimulatedSearch search = {.study = study,
                              .width = 1 + study->experiment->goals.objective_count,
                              .workers = memory_new(worker_count, sizeof(SimulatedWorker)),
                              .worker_count = worker_count};
    search.curves = memory_reserve(NULL, &search.curve_capacity, 1, sizeof(SuppliedCurve));
    start_attempts(&search);
    for (SimulatedWorker *worker; (worker = next_due(&search, deadline)) != NULL;) {
        search.now = worker->due;
        report(&search, worker);
    }
    for (int i = 0; i < worker_count; i++) {
        if (search.workers[i].is_busy) {
            study_abandon(study, &search.workers[i].attempt);
        }
    }
    for (int i = 0; i < search.curve_count; i++) {
        free(search.curves[i].rows);
    }
    free(search.curves);
    free(search.workers);
}

int main(int count, const char **arguments) {
    Error error = {.message = "expected EXPERIMENT WORKERS SECONDS"};
    Experiment *experiment =
        count == 4 ? experiment_load(arguments[1], NULL, model_types, &error) : NULL;
    Study *study = experiment ? study_open(experiment, &(DataSummary){0}, NULL, &error) : NULL;
    if (study == NULL) {
        log_error(&error);
        return EXIT_FAILURE;
    }
    simulate(study, (int)strtol(arguments[2], NULL, 10), strtod(arguments[3], NULL));
    study_close(study, "", 0, &error);
    experiment_free(experiment);
    return EXIT_SUCCESS;
}
