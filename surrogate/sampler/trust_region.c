#include "surrogate/sampler/trust_region.h"

#include "common/statistics/ranking.h"

#include <math.h>
#include <stdlib.h>

enum { NOISE_RADIUS_ROWS = 200 };

// Distances are for each parameter, in widths of its range.
typedef struct {
    const Workset *pool;
    const double *gains;
    double *losses; // of the eligible trials
    int *order;
    double negligible; // a difference of losses
} RankedTrials;

static double distance(const RankedTrials *ranked, int a, int b) {
    const Space *space = ranked->pool->archive->space;
    return point_distance(space, workset_point(ranked->pool, a), workset_point(ranked->pool, b),
                          ranked->gains) /
           sqrt(space->count);
}

// Whether trials close by have come out all but the same.
static bool has_converged(const RankedTrials *ranked, int rank, double tolerance) {
    int row = ranked->order[rank], twins = 0;
    for (int next = rank + 1; next < ranked->pool->eligible_count; next++) {
        int other = ranked->order[next];
        if (ranked->losses[other] - ranked->losses[row] > tolerance) {
            break;
        }
        twins += distance(ranked, row, other) < 0.03;
    }
    return twins >= 2 + ranked->pool->archive->space->count / 3;
}

static TrustRegion find_other_basin(const RankedTrials *ranked) {
    int count = ranked->pool->eligible_count;
    for (int rank = 1; rank < count; rank++) {
        TrustRegion trust = {ranked->order[rank], INFINITY};
        for (int better = 0; better < rank && trust.isolation > 0.2; better++) {
            trust.isolation =
                fmin(trust.isolation, distance(ranked, trust.row, ranked->order[better]));
        }
        // A basin that is far behind need not be known as exactly.
        double behind = ranked->losses[trust.row] - ranked->losses[ranked->order[0]];
        if (trust.isolation > 0.2 &&
            !has_converged(ranked, rank, fmax(ranked->negligible, 0.05 * behind))) {
            return trust;
        }
    }
    return (TrustRegion){ranked->order[0], INFINITY};
}

TrustRegion trust_region_choose(const Workset *pool, const double *gains, Rng *rng) {
    const Goals *goals = pool->archive->goals;
    if (goals->objective_count > 1) {
        int leader = pool->archive->leaders[rng_below(rng, pool->archive->leader_count)];
        return (TrustRegion){workset_find_eligible(pool, leader), INFINITY};
    }
    int count = pool->eligible_count;
    RankedTrials ranked = {pool, gains, .losses = memory_new(count, sizeof(double))};
    for (int row = 0; row < count; row++) {
        ranked.losses[row] = goals_loss(goals, workset_measures(pool, row), 0);
    }
    ranked.order = ranking_order(ranked.losses, count);
    TrustRegion trust = {ranked.order[0], INFINITY};
    ranked.negligible =
        1e-3 * (ranked.losses[ranked.order[count * 2 / 3]] - ranked.losses[trust.row]);
    if (rng_uniform(rng) < 0.85 && has_converged(&ranked, 0, ranked.negligible)) {
        trust = find_other_basin(&ranked);
    }
    free(ranked.losses);
    free(ranked.order);
    return trust;
}

// What the last of these rows adds to Kendall's sum of concordant less discordant pairs.
static int concordance(const Workset *pool, const int *rows, int count, int objective) {
    const Goals *goals = pool->archive->goals;
    double last = goals_loss(goals, workset_measures(pool, rows[count - 1]), objective);
    int sum = 0;
    for (int i = 0; i < count - 1; i++) {
        double loss = goals_loss(goals, workset_measures(pool, rows[i]), objective);
        sum += (last > loss) - (last < loss);
    }
    return sum;
}

double trust_region_noise_radius(const Workset *pool, int row, const double *gains) {
    RankedTrials ranked = {.pool = pool, .gains = gains};
    double *distances = memory_new(pool->eligible_count, sizeof(double));
    for (int other = 0; other < pool->eligible_count; other++) {
        distances[other] = distance(&ranked, row, other);
    }
    int *order = ranking_order(distances, pool->eligible_count);
    // The eligible trial itself was chosen for its value, so it is no evidence.
    const int *neighbours = order + 1;
    int sums[GOALS_MAX_OBJECTIVES] = {0}, count = 0;
    for (bool clear = false;
         !clear && count < pool->eligible_count - 1 && count < NOISE_RADIUS_ROWS;) {
        count++;
        double by_chance = sqrt(count * (count - 1.0) * (2 * count + 5) / 18);
        for (int objective = 0; objective < pool->archive->goals->objective_count; objective++) {
            sums[objective] += concordance(pool, neighbours, count, objective);
            clear |= sums[objective] > 2 * by_chance;
        }
    }
    double radius = distances[order[count]];
    free(order);
    free(distances);
    return radius;
}
