#include "cli/train/retraining.h"

#include "cli/train/repeats.h"
#include "common/base/log.h"
#include "common/experiment/trial.h"
#include "master/report/summary.h"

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
    total->injected = next->injected;
    total->baseline = next->baseline;
    total->class_count = next->class_count;
    for (int actual = 0; actual < next->class_count; actual++) {
        total->class_names[actual] = next->class_names[actual];
        for (int predicted = 0; predicted < next->class_count; predicted++) {
            total->confusion[actual][predicted] += next->confusion[actual][predicted];
        }
    }
}

// The repeats' seeds are the fresh ones from `first_seed` on. The caller frees them.
static Repeat *plan_repeats(const Retraining *retraining, int first_seed) {
    Repeat *repeats = memory_new(retraining->repeats, sizeof *repeats);
    for (int r = 0; r < retraining->repeats; r++) {
        repeats[r].seed = fresh_seed(retraining, first_seed + r);
    }
    return repeats;
}

static bool run_repeats(const Retraining *retraining, const StoredTrial *trial, bool tests,
                        Repeat *repeats, Error *error) {
    const Experiment *experiment = retraining->experiment;
    cJSON *settings = experiment_trial_settings(experiment, trial ? trial->parameters : NULL);
    RepeatPlan plan = {experiment->type, retraining->model, settings, retraining->threads, tests};
    bool ok = repeats_run(&plan, repeats, retraining->repeats, error);
    cJSON_Delete(settings);
    return ok;
}

bool retraining_assess(const Retraining *retraining, const StoredTrial *trial, const char *path,
                       RetrainingResult *confirmation, Error *error) {
    Repeat *repeats = plan_repeats(retraining, 0);
    repeats[0].path = path;
    if (trial != NULL) {
        repeats[0].seed = trial_seed(retraining->experiment->seed, trial->number);
    }
    bool ok = run_repeats(retraining, trial, true, repeats, error);
    Metrics *validation = memory_new(retraining->repeats, sizeof *validation);
    Metrics *test = memory_new(retraining->repeats, sizeof *test);
    *confirmation = (RetrainingResult){0};
    for (int r = 0; r < retraining->repeats; r++) {
        validation[r] = repeats[r].assessment.validation;
        test[r] = repeats[r].assessment.test;
        add_assessment(&confirmation->total, &repeats[r].assessment);
    }
    confirmation->first_validation = validation[0];
    confirmation->validation = spread_of(validation, retraining->repeats);
    confirmation->test = spread_of(test, retraining->repeats);
    free(validation);
    free(test);
    free(repeats);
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
    char *confirmed = summary_of_confirmations(results);
    if (confirmed != NULL) {
        log_note("%s%s", confirmed, number > 0 ? "" : " --trial chooses which one is trained.");
    }
    free(confirmed);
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

// Uses other seeds than retraining_assess, so that the choice does not bias its figures.
static bool revalidate(const Retraining *retraining, const StoredTrial *trial, MetricSpread *spread,
                       Error *error) {
    Repeat *repeats = plan_repeats(retraining, retraining->repeats);
    bool ok = run_repeats(retraining, trial, false, repeats, error);
    Metrics *results = memory_new(retraining->repeats, sizeof *results);
    for (int r = 0; r < retraining->repeats; r++) {
        results[r] = repeats[r].assessment.validation;
        metrics_set(&results[r], "seconds", repeats[r].seconds);
    }
    *spread = spread_of(results, retraining->repeats);
    free(results);
    free(repeats);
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
