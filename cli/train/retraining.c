#include "cli/train/retraining.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/experiment/trial.h"

#include <math.h>
#include <stdlib.h>

// Trials count from 1, so these seeds are ones that no search has used.
static uint64_t fresh_seed(const Retraining *retraining, int repeat) {
    return trial_seed(retraining->experiment->seed, -repeat);
}

static MetricSpread spread_of(const Metrics *repeats, int count) {
    MetricSpread spread = {0};
    for (const Metric *metric = repeats->items; metric < repeats->items + repeats->count;
         metric++) {
        double mean = 0;
        double squares = 0;
        for (int r = 0; r < count; r++) {
            double change = metrics_get(&repeats[r], metric->name) - mean;
            mean += change / (r + 1);
            squares += change * change * r / (r + 1);
        }
        metrics_set(&spread.mean, metric->name, mean);
        metrics_set(&spread.deviation, metric->name, sqrt(squares / fmax(count - 1, 1)));
    }
    return spread;
}

static void add_assessment(Assessment *total, const Assessment *next) {
    total->baseline = next->baseline;
    total->class_count = next->class_count;
    for (int actual = 0; actual < next->class_count; actual++) {
        total->class_names[actual] = next->class_names[actual];
        for (int predicted = 0; predicted < next->class_count; predicted++) {
            total->confusion[actual][predicted] += next->confusion[actual][predicted];
        }
    }
}

bool retraining_confirm(const Retraining *retraining, const StoredTrial *trial, const char *path,
                        Confirmation *confirmation, Error *error) {
    const Experiment *experiment = retraining->experiment;
    cJSON *settings = experiment_trial_settings(experiment, trial ? trial->parameters : NULL);
    Metrics *validation = memory_new(retraining->repeats, sizeof *validation);
    Metrics *test = memory_new(retraining->repeats, sizeof *test);
    *confirmation = (Confirmation){0};
    bool ok = true;
    for (int r = 0; ok && r < retraining->repeats; r++) {
        bool own_seed = trial != NULL && r == 0;
        Evaluation evaluation = {
            .settings = settings,
            .seed =
                own_seed ? trial_seed(experiment->seed, trial->number) : fresh_seed(retraining, r),
            .threads = retraining->threads,
        };
        Assessment assessment = {0};
        double start = clock_monotonic();
        ok = experiment->type->train(retraining->model, &evaluation, r == 0 ? path : NULL,
                                     &assessment, error);
        if (ok) {
            log_note("Trained %d of %d in %s.", r + 1, retraining->repeats,
                     clock_format_duration(clock_monotonic() - start).text);
        }
        validation[r] = assessment.validation;
        test[r] = assessment.test;
        add_assessment(&confirmation->total, &assessment);
    }
    confirmation->first_validation = validation[0];
    confirmation->validation = spread_of(validation, retraining->repeats);
    confirmation->test = spread_of(test, retraining->repeats);
    free(validation);
    free(test);
    cJSON_Delete(settings);
    return ok;
}

static bool read_trials(Shortlist *shortlist, Results *results, int number, int limit,
                        Error *error) {
    int *numbers = memory_new(limit, sizeof *numbers);
    numbers[0] = number;
    int count = number > 0 ? 1 : results_top(results, numbers, limit, error);
    shortlist->trials = memory_new(count, sizeof(StoredTrial));
    while (shortlist->count < count && results_trial(results, numbers[shortlist->count],
                                                     &shortlist->trials[shortlist->count], error)) {
        shortlist->count++;
    }
    free(numbers);
    return count > 0 && shortlist->count == count;
}

bool shortlist_read(Shortlist *shortlist, const char *store, int number, int limit,
                    const Experiment *experiment, const DataSummary *data, Error *error) {
    *shortlist = (Shortlist){0};
    Results *results = results_open(store, error);
    if (results == NULL) {
        return false;
    }
    Error difference;
    if (!results_check_comparable(results, experiment, data, &difference)) {
        log_warning("%s", difference.message);
    }
    char *saved = experiment_save(results_experiment(results));
    shortlist->searched = experiment_restore(saved, NULL, error);
    free(saved);
    bool ok = shortlist->searched != NULL && read_trials(shortlist, results, number, limit, error);
    results_close(results);
    return ok;
}

void shortlist_free(Shortlist *shortlist) {
    for (int t = 0; t < shortlist->count; t++) {
        stored_trial_free(&shortlist->trials[t]);
    }
    free(shortlist->trials);
    experiment_free(shortlist->searched);
}

// Uses other seeds than retraining_confirm, so that the choice does not bias its figures.
static bool revalidate(const Retraining *retraining, const StoredTrial *trial, MetricSpread *spread,
                       Error *error) {
    cJSON *settings = experiment_trial_settings(retraining->experiment, trial->parameters);
    Metrics *results = memory_new(retraining->repeats, sizeof *results);
    bool ok = true;
    for (int r = 0; ok && r < retraining->repeats; r++) {
        Evaluation evaluation = {.settings = settings,
                                 .seed = fresh_seed(retraining, retraining->repeats + r),
                                 .threads = retraining->threads};
        double start = clock_monotonic();
        ok = retraining->experiment->type->evaluate(retraining->model, &evaluation, &results[r],
                                                    error);
        metrics_set(&results[r], "seconds", clock_monotonic() - start);
    }
    *spread = spread_of(results, retraining->repeats);
    free(results);
    cJSON_Delete(settings);
    return ok || error_context(error, "trial %d", trial->number);
}

int retraining_choose(const Retraining *retraining, const Shortlist *shortlist, Error *error) {
    const Goals *goals = &shortlist->searched->goals;
    const StoredTrial *candidates = shortlist->trials;
    const char *metric = goals->objectives[0].metric;
    int best = 0;
    double best_loss = INFINITY;
    bool best_feasible = false;
    for (int c = 0; c < shortlist->count; c++) {
        MetricSpread spread;
        if (!revalidate(retraining, &candidates[c], &spread, error)) {
            return -1;
        }
        double outcomes[GOALS_MAX_OBJECTIVES + GOALS_MAX_CONSTRAINTS];
        goals_outcomes(goals, &spread.mean, outcomes);
        double loss = goals_loss(goals, outcomes, 0);
        bool feasible = goals_feasible(goals, outcomes);
        log_note("Trial %d: validation %s %.4g in the search, %.4g (std %.2g) on fresh seeds%s.",
                 candidates[c].number, metric, metrics_get(&candidates[c].metrics, metric),
                 outcomes[0], metrics_get(&spread.deviation, metric),
                 feasible ? "" : ", outside the constraints");
        if (feasible != best_feasible ? feasible : loss < best_loss) {
            best = c;
            best_loss = loss;
            best_feasible = feasible;
        }
    }
    return best;
}

const char *retraining_difference(const StoredTrial *trial, const Metrics *validation) {
    for (const Metric *metric = validation->items; metric < validation->items + validation->count;
         metric++) {
        double stored = metrics_get(&trial->metrics, metric->name);
        if (stored != metric->value && !(isnan(stored) && isnan(metric->value))) {
            return metric->name;
        }
    }
    return NULL;
}
