#include "surrogate/sampler/trust_region.h"

#include "surrogate/ranking.h"

#include <math.h>
#include <stdlib.h>

enum { BLUR_ROWS = 200 };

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

static TrustRegion find_other_basin(const Landscape *landscape) {
    int count = landscape->pool->contender_count;
    for (int rank = 1; rank < count; rank++) {
        TrustRegion focus = {landscape->order[rank], INFINITY};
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
    return (TrustRegion){landscape->order[0], INFINITY};
}

TrustRegion trust_region_choose(const Workset *pool, const double *gains, Rng *rng) {
    const Goals *goals = pool->archive->goals;
    if (goals->objective_count > 1) {
        int leader = pool->archive->leaders[rng_below(rng, pool->archive->leader_count)];
        return (TrustRegion){workset_find_contender(pool, leader), INFINITY};
    }
    int count = pool->contender_count;
    Landscape landscape = {pool, gains, .losses = memory_new(count, sizeof(double))};
    for (int row = 0; row < count; row++) {
        landscape.losses[row] = goals_loss(goals, workset_trial(pool, row)->outcomes, 0);
    }
    landscape.order = ranking_order(landscape.losses, count);
    TrustRegion focus = {landscape.order[0], INFINITY};
    landscape.negligible =
        1e-3 * (landscape.losses[landscape.order[count * 2 / 3]] - landscape.losses[focus.row]);
    if (rng_uniform(rng) < 0.85 && is_pinned_down(&landscape, 0, landscape.negligible)) {
        focus = find_other_basin(&landscape);
    }
    free(landscape.losses);
    free(landscape.order);
    return focus;
}

// What the last of these rows adds to Kendall's sum of concordant less discordant pairs.
static int concordance(const Workset *pool, const int *rows, int count, int objective) {
    const Goals *goals = pool->archive->goals;
    double last = goals_loss(goals, workset_trial(pool, rows[count - 1])->outcomes, objective);
    int sum = 0;
    for (int i = 0; i < count - 1; i++) {
        double loss = goals_loss(goals, workset_trial(pool, rows[i])->outcomes, objective);
        sum += (last > loss) - (last < loss);
    }
    return sum;
}

double trust_region_blur(const Workset *pool, int row, const double *gains) {
    Landscape landscape = {.pool = pool, .gains = gains};
    double *distances = memory_new(pool->contender_count, sizeof(double));
    for (int other = 0; other < pool->contender_count; other++) {
        distances[other] = distance(&landscape, row, other);
    }
    int *order = ranking_order(distances, pool->contender_count);
    // The contender itself was chosen for its value, so it is no evidence.
    const int *neighbours = order + 1;
    int sums[GOALS_MAX_OBJECTIVES] = {0}, count = 0;
    for (bool clear = false; !clear && count < pool->contender_count - 1 && count < BLUR_ROWS;) {
        count++;
        double by_chance = sqrt(count * (count - 1.0) * (2 * count + 5) / 18);
        for (int objective = 0; objective < pool->archive->goals->objective_count; objective++) {
            sums[objective] += concordance(pool, neighbours, count, objective);
            clear |= sums[objective] > 2 * by_chance;
        }
    }
    double blur = distances[order[count]];
    free(order);
    free(distances);
    return blur;
}
