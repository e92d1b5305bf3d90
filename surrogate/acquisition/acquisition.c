#include "surrogate/acquisition/acquisition.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { RECENT_TRIALS = 24 };

struct Acquisition {
    const Space *space;
    int objectives, cost, target_count; // `cost` is that target
    Regressor *regressors[TARGETS_MAX];
    double lower[TARGETS_MAX], upper[TARGETS_MAX]; // warped bounds of the targets that have them
    Improvement *improvement;                      // NULL until some trial is feasible
    double success_weight;                         // the weight of the chance of success
    double noises[IMPROVEMENT_MAX_OBJECTIVES];
    int *predicted_best;
    int predicted_best_count;
    SurrogateSet surrogates;
    double *expected; // as for front_improvement
    int expected_count;
    Prediction *gradients; // [target][parameter]
};

static void set_bounds(Acquisition *acquisition, const Goals *goals) {
    for (int i = 0; i < goals->constraint_count; i++) {
        int target = acquisition->objectives + i;
        const Regressor *regressor = acquisition->regressors[target];
        if (regressor) {
            acquisition->lower[target] = warp_apply(&regressor->warp, goals->constraints[i].min);
            acquisition->upper[target] = warp_apply(&regressor->warp, goals->constraints[i].max);
        }
    }
    acquisition->lower[acquisition->cost] = -INFINITY;
    acquisition->upper[acquisition->cost] = INFINITY;
    acquisition->lower[acquisition->target_count - 1] = -INFINITY;
    acquisition->upper[acquisition->target_count - 1] = 0.5;
}

// One prediction for each target, for each point. The caller frees them.
static Prediction *predict_all(const Acquisition *acquisition, const double *points, int count) {
    int targets = acquisition->target_count;
    Prediction *all = memory_new((size_t)count * targets, sizeof(Prediction));
    Prediction *column = memory_new(count, sizeof(Prediction));
    for (int target = 0; target < targets; target++) {
        Regressor *regressor = acquisition->regressors[target];
        if (regressor) {
            regressor->predict(regressor, points, count, column);
            for (int i = 0; i < count; i++) {
                all[i * targets + target] = column[i];
            }
        }
    }
    free(column);
    return all;
}

static bool seems_feasible(const Acquisition *acquisition, const Prediction *predictions) {
    for (int target = acquisition->objectives; target < acquisition->target_count; target++) {
        double mean = predictions[target].mean;
        if (acquisition->regressors[target] &&
            !(mean >= acquisition->lower[target] && mean <= acquisition->upper[target])) {
            return false;
        }
    }
    return true;
}

static void expect_results(Acquisition *acquisition, const double *points, int count) {
    int objectives = acquisition->objectives;
    Prediction *all = predict_all(acquisition, points, count);
    acquisition->expected = memory_resize(
        acquisition->expected, (size_t)(acquisition->expected_count + count + 1) * objectives,
        sizeof(double));
    for (int i = 0; i < count; i++) {
        const Prediction *predictions = &all[i * acquisition->target_count];
        for (int target = 0; target < objectives; target++) {
            acquisition->expected[acquisition->expected_count * objectives + target] =
                predictions[target].mean;
        }
        acquisition->expected_count += seems_feasible(acquisition, predictions);
    }
    improvement_free(acquisition->improvement);
    acquisition->improvement = front_improvement(&acquisition->surrogates, acquisition->expected,
                                                 acquisition->expected_count);
    free(all);
}

static void fantasize_at(Acquisition *acquisition, const double *points, int count) {
    for (int target = 0; target < acquisition->cost && count > 0; target++) {
        Regressor *regressor = acquisition->regressors[target];
        if (regressor) {
            regressor->fantasize(regressor, points, count);
        }
    }
}

void acquisition_add_pending(Acquisition *acquisition, const double *point) {
    if (acquisition->improvement) {
        expect_results(acquisition, point, 1);
    }
    fantasize_at(acquisition, point, 1);
}

// A trial that runs, has failed or was outranked leaves nothing to find out where it stands.
static void fantasize(Acquisition *acquisition, const SurrogateSet *surrogates) {
    const Workset *workset = surrogates->workset;
    int dimension = acquisition->space->count, count = surrogates->pending_count;
    double *points = memory_new((size_t)(count + workset->count) * dimension, sizeof(double));
    memcpy(points, surrogates->pending, (size_t)count * dimension * sizeof(double));
    for (int row = 0; row < workset->count; row++) {
        TrialState state = workset_trial(workset, row)->state;
        if (state == TRIAL_FAILED ||
            (state == TRIAL_PRUNED && !workset->history->prunes_by_forecast)) {
            memcpy(&points[count++ * dimension], workset_point(workset, row),
                   dimension * sizeof(double));
        }
    }
    fantasize_at(acquisition, points, count);
    free(points);
}

// Improvement is always expected just beyond the last success, however often that has failed. So
// the more of the latest trials failed, the more the chance of success counts, as far as the
// failures are not noise.
static double read_success_weight(const History *history, const Regressor *failure) {
    if (!failure || !failure->differentiate) {
        return 1; // a forest expects nothing beyond what it has seen
    }
    // Of the early trials, which explore on purpose, few count.
    int count = history->finished_count,
        recent = count / 2 < RECENT_TRIALS ? count / 2 : RECENT_TRIALS;
    int failed = 0;
    for (int i = count - recent; i < count; i++) {
        failed += history->trials[history->finished[i]].state == TRIAL_FAILED;
    }
    double avoidable = fmax(1 - pow(failure->noise / 0.5, 2), 0);
    return 6 * pow(2.5, fmin(failed, 8) * avoidable);
}

Acquisition *acquisition_create(const SurrogateSet *surrogates) {
    const Archive *archive = surrogates->workset->archive;
    Acquisition *acquisition = memory_new(1, sizeof *acquisition);
    acquisition->space = archive->space;
    acquisition->surrogates = *surrogates;
    acquisition->objectives = targets_objective_count(archive->goals);
    acquisition->cost = targets_cost(archive->goals);
    acquisition->target_count = targets_count(archive->goals);
    acquisition->gradients =
        memory_new((size_t)acquisition->target_count * archive->space->count, sizeof(Prediction));
    memcpy(acquisition->regressors, surrogates->regressors, sizeof acquisition->regressors);
    acquisition->success_weight = read_success_weight(
        surrogates->workset->history, surrogates->regressors[acquisition->target_count - 1]);
    set_bounds(acquisition, archive->goals);
    if (surrogates->workset->eligible_count > 0) {
        for (int target = 0; target < acquisition->objectives; target++) {
            acquisition->noises[target] = surrogates->regressors[target]->noise;
        }
        expect_results(acquisition, surrogates->pending, surrogates->pending_count);
        acquisition->predicted_best =
            front_predicted_best(surrogates, &acquisition->predicted_best_count);
    }
    fantasize(acquisition, surrogates);
    return acquisition;
}

void acquisition_free(Acquisition *acquisition) {
    for (int target = 0; target < acquisition->target_count; target++) {
        if (acquisition->regressors[target]) {
            acquisition->regressors[target]->free(acquisition->regressors[target]);
        }
    }
    improvement_free(acquisition->improvement);
    free(acquisition->predicted_best);
    free(acquisition->expected);
    free(acquisition->gradients);
    free(acquisition);
}

const int *acquisition_predicted_best(const Acquisition *acquisition, int *count) {
    *count = acquisition->predicted_best_count;
    return acquisition->predicted_best;
}

// The noise stands for failures that strike anywhere, and that it is no use to flee.
static double success_log(const Regressor *failure, double weight, Prediction prediction,
                          Prediction *rates) {
    // A Gaussian process must keep well clear of the edge, which it takes for a slope.
    double tolerated = failure->differentiate ? 0.1 : 0.35;
    Prediction noisy = {prediction.mean, hypot(prediction.deviation, failure->noise)};
    double score = chance_log(noisy, -INFINITY, tolerated, rates);
    rates->mean *= weight;
    rates->deviation *= weight * prediction.deviation / noisy.deviation;
    return weight * score;
}

// Where the model is already surer than one noisy trial can be, another teaches little. This is
// the factor of augmented expected improvement, 1 - noise / hypot(noise, deviation).
static double augmentation_log(double noise, double weight, Prediction prediction,
                               Prediction *rates) {
    double own = prediction.deviation, total = hypot(noise, own);
    rates->deviation += weight * (2 / own - own / total * (1 / total + 1 / (total + noise)));
    return weight * log(own * own / (total * (total + noise)));
}

// Makes the score one of improvement for each unit of cost.
static double cost_log(const Warp *warp, Prediction prediction, Prediction *rates) {
    double weight = warp->flat ? 0 : warp->span;
    // No configuration is taken to be much cheaper than the cheapest so far.
    double warped = fmax(prediction.mean, -0.2);
    rates->mean = warped > prediction.mean ? 0 : -weight * warp_unbend_slope(warp, warped);
    return -weight * warp_unbend(warp, warped);
}

// Fills in the derivatives by each target's prediction.
static double combine(Acquisition *acquisition, const Prediction *predictions, Prediction *rates) {
    int failure = acquisition->target_count - 1;
    memset(rates, 0, acquisition->target_count * sizeof(Prediction));
    double score = 0;
    if (acquisition->improvement) {
        double widening = 1 + acquisition->surrogates.boldness;
        Prediction widened[IMPROVEMENT_MAX_OBJECTIVES];
        for (int target = 0; target < acquisition->objectives; target++) {
            widened[target] =
                (Prediction){predictions[target].mean, widening * predictions[target].deviation};
        }
        score = improvement_log(acquisition->improvement, widened, rates);
        for (int target = 0; target < acquisition->objectives; target++) {
            rates[target].deviation *= widening;
            score += augmentation_log(acquisition->noises[target], 1.0 / acquisition->objectives,
                                      predictions[target], &rates[target]);
        }
    }
    for (int target = acquisition->objectives; target < acquisition->cost; target++) {
        if (acquisition->regressors[target]) {
            score += chance_log(predictions[target], acquisition->lower[target],
                                acquisition->upper[target], &rates[target]);
        }
    }
    if (acquisition->regressors[acquisition->cost]) {
        score += cost_log(&acquisition->regressors[acquisition->cost]->warp,
                          predictions[acquisition->cost], &rates[acquisition->cost]);
    }
    if (acquisition->regressors[failure]) {
        score += success_log(acquisition->regressors[failure], acquisition->success_weight,
                             predictions[failure], &rates[failure]);
    }
    return score;
}

void acquisition_score(Acquisition *acquisition, const double *points, int count, double *scores) {
    Prediction *all = predict_all(acquisition, points, count);
    for (int i = 0; i < count; i++) {
        Prediction rates[TARGETS_MAX];
        scores[i] = combine(acquisition, &all[i * acquisition->target_count], rates);
    }
    free(all);
}

bool acquisition_is_smooth(const Acquisition *acquisition) {
    for (int target = 0; target < acquisition->target_count; target++) {
        if (acquisition->regressors[target] && !acquisition->regressors[target]->differentiate) {
            return false;
        }
    }
    return true;
}

double acquisition_differentiate(Acquisition *acquisition, const double *point, double *gradient) {
    int dimension = acquisition->space->count;
    Prediction predictions[TARGETS_MAX] = {0}, rates[TARGETS_MAX];
    for (int target = 0; target < acquisition->target_count; target++) {
        Regressor *regressor = acquisition->regressors[target];
        if (regressor) {
            predictions[target] = regressor->differentiate(
                regressor, point, &acquisition->gradients[target * dimension]);
        }
    }
    double score = combine(acquisition, predictions, rates);
    for (int i = 0; i < dimension; i++) {
        gradient[i] = 0;
        for (int target = 0; target < acquisition->target_count; target++) {
            Prediction slope = acquisition->gradients[target * dimension + i];
            gradient[i] +=
                rates[target].mean * slope.mean + rates[target].deviation * slope.deviation;
        }
    }
    return score;
}
