#include "surrogate/acquisition/front.h"

#include "common/statistics/pareto.h"
#include "common/statistics/ranking.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Of warped losses.
typedef struct {
    double *points;
    int count, objectives;
} WarpedFront;

static void insert(WarpedFront *front, const double *losses) {
    front->count = pareto_insert(front->points, front->count, losses, front->objectives);
}

static void read_fitted(const SurrogateSet *surrogates, int objectives, int row, double *losses) {
    for (int i = 0; i < objectives; i++) {
        losses[i] = surrogates->regressors[i]->fitted[row];
    }
}

// Leaders outside the working set still bound what is new.
static void insert_absent_leaders(WarpedFront *front, const SurrogateSet *surrogates) {
    const Workset *workset = surrogates->workset;
    const Archive *archive = workset->archive;
    for (int leader = 0; leader < archive->leader_count; leader++) {
        int position = archive->leaders[leader];
        if (workset_find_eligible(workset, position) >= 0) {
            continue;
        }
        double losses[IMPROVEMENT_MAX_OBJECTIVES];
        for (int i = 0; i < front->objectives; i++) {
            double loss =
                goals_loss(archive->goals, workset->history->trials[position].outcomes, i);
            losses[i] = fmin(fmax(warp_apply(&surrogates->regressors[i]->warp, loss), -1e6), 1e6);
        }
        insert(front, losses);
    }
}

// The cost of a score grows with the front, and the faster the more objectives there are.
static void thin(WarpedFront *front) {
    static const int limits[IMPROVEMENT_MAX_OBJECTIVES + 1] = {1, 1, 128, 64, 40};
    int objectives = front->objectives, limit = limits[objectives];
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
    *front = (WarpedFront){points, limit, objectives};
}

// Beyond the front's worst, so that its ends are worth extending even when it is a single point.
static double reference_height(const WarpedFront *front, int objective, const Warp *warp) {
    double best = INFINITY, worst = -INFINITY;
    for (int i = 0; i < front->count; i++) {
        double height = warp_unbend(warp, front->points[i * front->objectives + objective]);
        best = fmin(best, height);
        worst = fmax(worst, height);
    }
    return warp_bend(warp, worst + fmax((worst - best) / 4, warp->median / 2));
}

Improvement *front_improvement(const SurrogateSet *surrogates, const double *expected,
                               int expected_count) {
    const Workset *workset = surrogates->workset;
    int objectives = targets_objective_count(workset->archive->goals);
    size_t room = workset->eligible_count + workset->archive->leader_count + expected_count;
    WarpedFront front = {memory_new(room * objectives, sizeof(double)), 0, objectives};
    for (int row = 0; row < workset->eligible_count; row++) {
        if (surrogates->incumbent < 0 || surrogates->incumbent == row) {
            double losses[IMPROVEMENT_MAX_OBJECTIVES];
            read_fitted(surrogates, objectives, row, losses);
            insert(&front, losses);
        }
    }
    if (objectives > 1) {
        insert_absent_leaders(&front, surrogates);
    }
    for (int i = 0; i < expected_count && surrogates->incumbent < 0; i++) {
        insert(&front, &expected[i * objectives]);
    }
    thin(&front);
    Warp warps[IMPROVEMENT_MAX_OBJECTIVES];
    double reference[IMPROVEMENT_MAX_OBJECTIVES];
    for (int i = 0; i < objectives; i++) {
        warps[i] = surrogates->regressors[i]->warp;
        reference[i] = objectives > 1 ? reference_height(&front, i, &warps[i]) : front.points[0];
    }
    Improvement *improvement =
        improvement_create(front.points, front.count, objectives, reference, warps);
    free(front.points);
    return improvement;
}

int *front_predicted_best(const SurrogateSet *surrogates, int *count) {
    int objectives = targets_objective_count(surrogates->workset->archive->goals);
    int *rows =
        ranking_order(surrogates->regressors[0]->fitted, surrogates->workset->eligible_count);
    *count = 0;
    for (int i = 0; i < surrogates->workset->eligible_count; i++) {
        double own[IMPROVEMENT_MAX_OBJECTIVES], other[IMPROVEMENT_MAX_OBJECTIVES];
        read_fitted(surrogates, objectives, rows[i], own);
        bool covered = false;
        for (int j = 0; objectives > 1 && j < *count && !covered; j++) {
            read_fitted(surrogates, objectives, rows[j], other);
            covered = pareto_covers(other, own, objectives);
        }
        if (!covered) {
            rows[(*count)++] = rows[i];
        }
    }
    return rows;
}
