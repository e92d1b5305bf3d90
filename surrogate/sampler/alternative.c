#include "surrogate/sampler/alternative.h"

#include "common/statistics/quantile.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_BRANCHES = 32, LEAST_LEVELS = 12 };

// In widths of a range: how near a bound counts as on it, and how far inside an alternative starts.
static const double on_bound = 0.02, inside = 0.08;
// Of the distance from the best loss to the upper quartile: a gain that does not count as progress.
static const double negligible = 0.02;

typedef struct {
    const Workset *pool;
    double *losses; // of the eligible trials
    int best;
    double spread;
    Alternative *chosen;
    double least_staleness;
} AlternativeSearch;

static bool lies_in(const AlternativeSearch *search, int row, int parameter, double lower,
                    double upper) {
    double coordinate = workset_point(search->pool, row)[parameter];
    return !isnan(workset_trial(search->pool, row)->config[parameter]) &&
           coordinate >= lower - 1e-9 && coordinate <= upper + 1e-9;
}

// The trials of a part of the space that have been started since its loss was as good as now.
// With a parameter of -1, the part is the whole.
static int count_without_progress(const AlternativeSearch *search, int best, int parameter,
                                  double lower, double upper) {
    const Workset *pool = search->pool;
    int since = best < 0 ? -1 : pool->positions[best], count = 0;
    for (int row = 0; best >= 0 && row < pool->eligible_count; row++) {
        if (pool->positions[row] < since &&
            search->losses[row] <= search->losses[best] + negligible * search->spread &&
            (parameter < 0 || lies_in(search, row, parameter, lower, upper))) {
            since = pool->positions[row];
        }
    }
    for (int row = 0; row < pool->count; row++) {
        count += pool->positions[row] > since &&
                 (parameter < 0 || lies_in(search, row, parameter, lower, upper));
    }
    return count;
}

// An alternative keeps its turns while it improves, and loses them the sooner the further behind
// it is.
static void consider(AlternativeSearch *search, int parameter, double lower, double upper,
                     double patience) {
    const Workset *pool = search->pool;
    int best = -1;
    for (int row = 0; row < pool->eligible_count; row++) {
        if (lies_in(search, row, parameter, lower, upper) &&
            (best < 0 || search->losses[row] < search->losses[best])) {
            best = row;
        }
    }
    double behind =
        best < 0 ? 1 : (search->losses[best] - search->losses[search->best]) / search->spread;
    if (behind <= negligible) {
        return; // then the choice rules out nothing
    }
    double staleness = (1 + count_without_progress(search, best, parameter, lower, upper)) *
                       (1 + fmin(behind, 1)) / patience;
    if (staleness < search->least_staleness) {
        search->least_staleness = staleness;
        search->chosen->row = best;
        region_set_whole(&search->chosen->region, pool->archive->space);
        search->chosen->region.lower[parameter] = lower;
        search->chosen->region.upper[parameter] = upper;
    }
}

static bool has_children(const Space *space, int parent) {
    for (int i = 0; i < space->count; i++) {
        for (int j = 0; j < space->parameters[i].condition_count; j++) {
            if (space->parameters[i].conditions[j].parent == parent) {
                return true;
            }
        }
    }
    return false;
}

static void consider_parameter(AlternativeSearch *search, int position) {
    const Space *space = search->pool->archive->space;
    const Parameter *parameter = &space->parameters[position];
    double coordinate = workset_point(search->pool, search->best)[position];
    if (parameter->type != PARAMETER_CATEGORICAL) {
        if (parameter_levels(parameter) >= LEAST_LEVELS && coordinate < on_bound) {
            consider(search, position, inside, 1, 1);
        } else if (parameter_levels(parameter) >= LEAST_LEVELS && coordinate > 1 - on_bound) {
            consider(search, position, 0, 1 - inside, 1);
        }
    } else if (parameter->value_count <= MAX_BRANCHES && has_children(space, position)) {
        for (int value = 0; value < parameter->value_count; value++) {
            double unit = parameter_to_unit(parameter, value);
            consider(search, position, unit, unit, 4); // a branch has parameters of its own to tune
        }
    }
}

bool alternative_choose(const Workset *pool, Alternative *alternative) {
    const Space *space = pool->archive->space;
    AlternativeSearch search = {.pool = pool,
                                .losses = memory_new(pool->eligible_count, sizeof(double)),
                                .chosen = alternative,
                                .least_staleness = INFINITY};
    for (int row = 0; row < pool->eligible_count; row++) {
        search.losses[row] = goals_loss(pool->archive->goals, workset_measures(pool, row), 0);
        search.best = search.losses[row] < search.losses[search.best] ? row : search.best;
    }
    search.spread =
        quantile_of(search.losses, pool->eligible_count, 0.75) - search.losses[search.best];
    bool has_stalled =
        search.spread > 0 && count_without_progress(&search, search.best, -1, 0, 1) >= 8;
    for (int i = 0; has_stalled && i < space->count; i++) {
        if (!isnan(workset_trial(pool, search.best)->config[i])) {
            consider_parameter(&search, i);
        }
    }
    free(search.losses);
    return isfinite(search.least_staleness);
}
