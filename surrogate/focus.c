#include "surrogate/focus.h"

#include "surrogate/ranking.h"

#include <math.h>
#include <stdlib.h>

// Distances are for each parameter, in widths of its range.
typedef struct {
    const Workset *pool;
    const double *gains;
    double *losses; // of the contenders
    int *order;
    double negligible; // a difference of losses
} Landscape;

static double distance(const Landscape *landscape, int a, int b) {
    const Space *space = landscape->pool->archive->space;
    return point_distance(space, workset_point(landscape->pool, a),
                          workset_point(landscape->pool, b), landscape->gains) /
           sqrt(space->count);
}

// Whether trials close by have come out all but the same.
static bool is_pinned_down(const Landscape *landscape, int rank, double tolerance) {
    int row = landscape->order[rank], twins = 0;
    for (int next = rank + 1; next < landscape->pool->contender_count; next++) {
        int other = landscape->order[next];
        if (landscape->losses[other] - landscape->losses[row] > tolerance) {
            break;
        }
        twins += distance(landscape, row, other) < 0.03;
    }
    return twins >= 2 + landscape->pool->archive->space->count / 3;
}

static Focus find_other_basin(const Landscape *landscape) {
    int count = landscape->pool->contender_count;
    for (int rank = 1; rank < count; rank++) {
        Focus focus = {landscape->order[rank], INFINITY};
        for (int better = 0; better < rank && focus.isolation > 0.2; better++) {
            focus.isolation =
                fmin(focus.isolation, distance(landscape, focus.row, landscape->order[better]));
        }
        // A basin that is far behind need not be known as exactly.
        double behind = landscape->losses[focus.row] - landscape->losses[landscape->order[0]];
        if (focus.isolation > 0.2 &&
            !is_pinned_down(landscape, rank, fmax(landscape->negligible, 0.05 * behind))) {
            return focus;
        }
    }
    return (Focus){landscape->order[0], INFINITY};
}

Focus focus_choose(const Workset *pool, const double *gains, Rng *rng) {
    const Goals *goals = pool->archive->goals;
    if (goals->objective_count > 1) {
        int leader = pool->archive->leaders[rng_below(rng, pool->archive->leader_count)];
        return (Focus){workset_find_contender(pool, leader), INFINITY};
    }
    int count = pool->contender_count;
    Landscape landscape = {pool, gains, .losses = memory_new(count, sizeof(double))};
    for (int row = 0; row < count; row++) {
        landscape.losses[row] = goals_loss(goals, workset_trial(pool, row)->outcomes, 0);
    }
    landscape.order = ranking_order(landscape.losses, count);
    Focus focus = {landscape.order[0], INFINITY};
    landscape.negligible =
        1e-3 * (landscape.losses[landscape.order[count * 2 / 3]] - landscape.losses[focus.row]);
    if (rng_uniform(rng) < 0.85 && is_pinned_down(&landscape, 0, landscape.negligible)) {
        focus = find_other_basin(&landscape);
    }
    free(landscape.losses);
    free(landscape.order);
    return focus;
}
