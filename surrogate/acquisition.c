#include "surrogate/acquisition.h"

#include "surrogate/pareto.h"
#include "surrogate/ranking.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct Acquisition {
    const Space *space;
    int objectives, target_count;
    Regressor *regressors[TARGETS_MAX];
    double lower[TARGETS_MAX], upper[TARGETS_MAX]; // warped bounds of the targets that have them
    Improvement *improvement;                      // NULL until some trial is feasible
    int *favourites;
    int favourite_count;
    Prediction *gradients; // [target][parameter]
};

// Warped losses that nothing known or expected covers.
typedef struct {
    double *points;
    int count;
} Front;

static void set_bounds(Acquisition *acquisition, const Goals *goals) {
    for (int target = acquisition->objectives; target < acquisition->target_count; target++) {
        const Regressor *regressor = acquisition->regressors[target];
        Constraint bounds = target == acquisition->target_count - 1
                                ? (Constraint){.min = -INFINITY, .max = 0.5}
                                : goals->constraints[target - acquisition->objectives];
        if (regressor) {
            acquisition->lower[target] = warp_apply(&regressor->warp, bounds.min);
            acquisition->upper[target] = warp_apply(&regressor->warp, bounds.max);
        }
    }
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

static void read_fitted(const Acquisition *acquisition, int row, double *losses) {
    for (int i = 0; i < acquisition->objectives; i++) {
        losses[i] = acquisition->regressors[i]->fitted[row];
    }
}

// Leaders outside the working set still bound what is new.
static void add_absent_leaders(const Acquisition *acquisition, const Workset *workset,
                               Front *front) {
    const Archive *archive = workset->archive;
    for (int leader = 0; leader < archive->leader_count; leader++) {
        int position = archive->leaders[leader], row = 0;
        while (row < workset->contender_count && workset->positions[row] != position) {
            row++;
        }
        if (row < workset->contender_count) {
            continue;
        }
        double losses[IMPROVEMENT_MAX_OBJECTIVES];
        for (int i = 0; i < acquisition->objectives; i++) {
            double loss =
                goals_loss(archive->goals, workset->history->trials[position].outcomes, i);
            losses[i] = fmax(warp_apply(&acquisition->regressors[i]->warp, loss), -1e6);
        }
        front->count = pareto_insert(front->points, front->count, losses, acquisition->objectives);
    }
}

static void add_expected(const Acquisition *acquisition, const Beliefs *beliefs, Front *front) {
    Prediction *all = predict_all(acquisition, beliefs->pending, beliefs->pending_count);
    for (int i = 0; i < beliefs->pending_count; i++) {
        double losses[IMPROVEMENT_MAX_OBJECTIVES];
        bool counts = true;
        for (int target = 0; target < acquisition->target_count; target++) {
            double mean = all[i * acquisition->target_count + target].mean;
            if (target < acquisition->objectives) {
                losses[target] = mean;
            } else if (acquisition->regressors[target]) {
                counts &= mean >= acquisition->lower[target] && mean <= acquisition->upper[target];
            }
        }
        if (counts) {
            front->count =
                pareto_insert(front->points, front->count, losses, acquisition->objectives);
        }
    }
    free(all);
}

// The cost of a score grows with the front, and the faster the more objectives there are.
static void thin_front(Front *front, int objectives) {
    static const int limits[IMPROVEMENT_MAX_OBJECTIVES + 1] = {0, 1, 128, 64, 40};
    int limit = limits[objectives];
    if (front->count <= limit) {
        return;
    }
    int *chosen = memory_new(limit, sizeof(int));
    double *points = memory_new((size_t)limit * objectives, sizeof(double));
    pareto_choose_spread(front->points, front->count, objectives, limit, chosen);
    for (int i = 0; i < limit; i++) {
        memcpy(&points[i * objectives], &front->points[chosen[i] * objectives],
               objectives * sizeof(double));
    }
    free(front->points);
    free(chosen);
    *front = (Front){points, limit};
}

// Beyond the front's worst, so that its ends are worth extending.
static double reference_height(const Front *front, int objectives, int objective,
                               const Warp *warp) {
    double best = INFINITY, worst = -INFINITY;
    for (int i = 0; i < front->count; i++) {
        double height = warp_unbend(warp, front->points[i * objectives + objective]);
        best = fmin(best, height);
        worst = fmax(worst, height);
    }
    double margin = 0.2 * fmax(worst - best, 1 * warp->median);
    return warp_bend(warp, worst + margin);
}

static void set_improvement(Acquisition *acquisition, const Beliefs *beliefs) {
    const Workset *workset = beliefs->workset;
    int objectives = acquisition->objectives;
    size_t room =
        workset->contender_count + workset->archive->leader_count + beliefs->pending_count;
    Front front = {memory_new(room * objectives, sizeof(double)), 0};
    for (int row = 0; row < workset->contender_count; row++) {
        double losses[IMPROVEMENT_MAX_OBJECTIVES];
        read_fitted(acquisition, row, losses);
        if (beliefs->incumbent < 0 || beliefs->incumbent == row) {
            front.count = pareto_insert(front.points, front.count, losses, objectives);
        }
    }
    if (objectives > 1) {
        add_absent_leaders(acquisition, workset, &front);
    }
    if (beliefs->incumbent < 0) {
        add_expected(acquisition, beliefs, &front);
    }
    thin_front(&front, objectives);
    Warp warps[IMPROVEMENT_MAX_OBJECTIVES];
    double reference[IMPROVEMENT_MAX_OBJECTIVES];
    for (int i = 0; i < objectives; i++) {
        warps[i] = acquisition->regressors[i]->warp;
        reference[i] =
            objectives > 1 ? reference_height(&front, objectives, i, &warps[i]) : front.points[0];
    }
    acquisition->improvement =
        improvement_create(front.points, front.count, objectives, reference, warps);
    free(front.points);
}

static void set_favourites(Acquisition *acquisition, int contenders) {
    int *order = ranking_order(acquisition->regressors[0]->fitted, contenders);
    for (int i = 0; i < contenders; i++) {
        double own[IMPROVEMENT_MAX_OBJECTIVES], other[IMPROVEMENT_MAX_OBJECTIVES];
        read_fitted(acquisition, order[i], own);
        bool covered = false;
        for (int j = 0; acquisition->objectives > 1 && j < acquisition->favourite_count && !covered;
             j++) {
            read_fitted(acquisition, order[j], other);
            covered = pareto_covers(other, own, acquisition->objectives);
        }
        if (!covered) {
            order[acquisition->favourite_count++] = order[i];
        }
    }
    acquisition->favourites = order;
}

// Neither a running trial nor a failed one leaves anything to find out where it stands.
static void settle(Acquisition *acquisition, const Beliefs *beliefs) {
    const Workset *workset = beliefs->workset;
    int dimension = acquisition->space->count, count = beliefs->pending_count;
    double *points = memory_new((size_t)(count + workset->count) * dimension, sizeof(double));
    memcpy(points, beliefs->pending, (size_t)count * dimension * sizeof(double));
    for (int row = workset->contender_count; row < workset->count; row++) {
        if (workset_trial(workset, row)->state == TRIAL_FAILED) {
            memcpy(&points[count++ * dimension], workset_point(workset, row),
                   dimension * sizeof(double));
        }
    }
    for (int target = 0; target < acquisition->target_count - 1 && count > 0; target++) {
        Regressor *regressor = acquisition->regressors[target];
        if (regressor) {
            regressor->settle(regressor, points, count);
        }
    }
    free(points);
}

Acquisition *acquisition_create(const Beliefs *beliefs) {
    const Archive *archive = beliefs->workset->archive;
    Acquisition *acquisition = memory_new(1, sizeof *acquisition);
    acquisition->space = archive->space;
    acquisition->objectives = targets_objective_count(archive->goals);
    acquisition->target_count = targets_count(archive->goals);
    acquisition->gradients =
        memory_new((size_t)acquisition->target_count * archive->space->count, sizeof(Prediction));
    memcpy(acquisition->regressors, beliefs->regressors, sizeof acquisition->regressors);
    set_bounds(acquisition, archive->goals);
    if (beliefs->workset->contender_count > 0) {
        set_improvement(acquisition, beliefs);
        set_favourites(acquisition, beliefs->workset->contender_count);
    }
    settle(acquisition, beliefs);
    return acquisition;
}

void acquisition_free(Acquisition *acquisition) {
    for (int target = 0; target < acquisition->target_count; target++) {
        if (acquisition->regressors[target]) {
            acquisition->regressors[target]->free(acquisition->regressors[target]);
        }
    }
    improvement_free(acquisition->improvement);
    free(acquisition->favourites);
    free(acquisition->gradients);
    free(acquisition);
}

const int *acquisition_favourites(const Acquisition *acquisition, int *count) {
    *count = acquisition->favourite_count;
    return acquisition->favourites;
}

// Fills in the derivatives by each target's prediction.
static double combine(Acquisition *acquisition, const Prediction *predictions, Prediction *rates) {
    memset(rates, 0, acquisition->target_count * sizeof(Prediction));
    double score = acquisition->improvement
                       ? improvement_log(acquisition->improvement, predictions, rates)
                       : 0;
    for (int target = acquisition->objectives; target < acquisition->target_count; target++) {
        if (acquisition->regressors[target]) {
            double power = target == acquisition->target_count - 1 ? 3 : 1;
            score += power * chance_log(predictions[target], acquisition->lower[target],
                                        acquisition->upper[target], &rates[target]);
            rates[target].mean *= power;
            rates[target].deviation *= power;
        }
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
