#include "surrogate/sampler/bayes_opt.h"

#include "surrogate/acquisition/maximize.h"
#include "surrogate/forest/forest.h"
#include "surrogate/gp/gp.h"
#include "surrogate/ranking.h"
#include "surrogate/sampler/trust_region.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// The trials among which neighbours are sought: enough for an overview to hold a whole front.
enum { POOL_ROWS = 8 * ARCHIVE_LEADERS };

// Where one proposal looks, and what it learns from.
typedef struct {
    Workset workset;
    Region region;
    const double *centre; // NULL for the whole space
    int incumbent;        // position in the history of the trial to beat, or -1 for the best
    uint64_t weights_seed;
} View;

static Regressor *learn(const BayesOpt *bayes_opt, const View *view, int target) {
    Observations observations = targets_observe(&view->workset, target, view->weights_seed);
    Regressor *regressor = NULL;
    if (observations.count > 0 && !bayes_opt->refit) {
        // A front tends to run out to the ends of ranges; a lone optimum is only blurred by a
        // trend.
        bool extrapolate = bayes_opt->archive->goals->objective_count > 1;
        regressor = forest_regressor_create(&observations, bayes_opt->effort.trees, extrapolate,
                                            bayes_opt->rng);
    } else if (observations.count > 0) {
        Hypers hypers = *refit_hypers(bayes_opt->refit, target);
        if (view->centre && view->workset.count < bayes_opt->archive->usable_count) {
            GpFit *fit = gp_fit_start(&observations, &hypers);
            gp_fit_advance(fit, bayes_opt->effort.local_steps);
            gp_fit_free(fit);
        }
        regressor = gp_create(&observations, &hypers);
    }
    observations_free(&observations);
    return regressor;
}

// How much distance along each parameter matters, with a geometric mean of 1.
static void read_gains(const BayesOpt *bayes_opt, double *gains) {
    int dimension = bayes_opt->archive->space->count;
    int objectives = targets_objective_count(bayes_opt->archive->goals);
    double mean = 0;
    for (int i = 0; i < dimension; i++) {
        gains[i] = bayes_opt->refit ? -INFINITY : 0;
        for (int target = 0; bayes_opt->refit && target < objectives; target++) {
            gains[i] = fmax(gains[i],
                            -2 * refit_hypers(bayes_opt->refit, target)->values[HYPER_LENGTHS + i]);
        }
        mean += gains[i] / dimension;
    }
    for (int i = 0; i < dimension; i++) {
        gains[i] = exp(gains[i] - mean);
    }
}

// The running trials' points: the latest first, or the nearest to the view's centre.
static double *gather_pending(const BayesOpt *bayes_opt, const View *view, const double *gains) {
    const History *history = bayes_opt->history;
    const Space *space = bayes_opt->archive->space;
    int count = history->pending_count, dimension = space->count;
    double *points = memory_new((size_t)count * dimension, sizeof(double));
    double *sorted = memory_new((size_t)count * dimension, sizeof(double));
    double *keys = memory_new(count, sizeof(double));
    for (int i = 0; i < count; i++) {
        double *point = &points[i * dimension];
        point_from_config(space, history->trials[history->pending[i]].config, point);
        for (int j = 0; j < dimension; j++) {
            point[j] = fmin(fmax(point[j], -1), 2); // one from before a range was narrowed
        }
        keys[i] =
            view->centre ? point_distance(space, view->centre, point, gains) : -history->pending[i];
    }
    int *order = ranking_order(keys, count);
    for (int i = 0; i < count; i++) {
        memcpy(&sorted[i * dimension], &points[order[i] * dimension], dimension * sizeof(double));
    }
    free(order);
    free(keys);
    free(points);
    return sorted;
}

static bool propose_in_view(const BayesOpt *bayes_opt, const View *view, const double *gains,
                            double *config) {
    int pending_count = bayes_opt->history->pending_count,
        modelled = bayes_opt->effort.pending_rows;
    double *pending = gather_pending(bayes_opt, view, gains);
    SurrogateSet surrogates = {.workset = &view->workset,
                               .pending = pending,
                               .pending_count = pending_count < modelled ? pending_count : modelled,
                               .incumbent =
                                   workset_find_contender(&view->workset, view->incumbent)};
    for (int target = 0; target < targets_count(bayes_opt->archive->goals); target++) {
        surrogates.regressors[target] = learn(bayes_opt, view, target);
    }
    Maximization task = {
        .workset = &view->workset,
        .acquisition = acquisition_create(&surrogates),
        .region = &view->region,
        .centre = view->centre,
        .seen = bayes_opt->seen,
        .pending = pending,
        .pending_count = pending_count,
        .candidates = bayes_opt->effort.candidates,
        .climbs = bayes_opt->effort.climbs,
    };
    bool found = maximize(&task, bayes_opt->rng, config);
    acquisition_free(task.acquisition);
    free(pending);
    return found;
}

static bool propose_globally(const BayesOpt *bayes_opt, const double *gains, double *config) {
    View view = {
        .workset = workset_overview(bayes_opt->archive, bayes_opt->history, bayes_opt->effort.rows),
        .incumbent = -1,
        .weights_seed = rng_next(bayes_opt->rng)};
    region_set_whole(&view.region, bayes_opt->archive->space);
    bool found = propose_in_view(bayes_opt, &view, gains, config);
    workset_free(&view.workset);
    return found;
}

// Along a parameter of gain 1. It shrinks as trials gather about the centre, and opens again when
// that moves on. Now and then it takes in all the neighbours, to get over a ripple.
static double draw_radius(const BayesOpt *bayes_opt, const Workset *neighbours, const double *reach,
                          TrustRegion focus) {
    int dimension = bayes_opt->archive->space->count;
    double shrink = pow(0.3, rng_uniform(bayes_opt->rng));
    if (isinf(focus.isolation) && rng_uniform(bayes_opt->rng) < 0.3) {
        return shrink * reach[neighbours->count - 1] / sqrt(dimension);
    }
    int rank = 3 + dimension < neighbours->count / 2 ? 3 + dimension : neighbours->count / 2;
    return shrink * fmin(1.5 * reach[rank] / sqrt(dimension), 0.9 * focus.isolation);
}

// A leader of noisy trials is partly lucky. Moves the focus to one that leads once the Gaussian
// process has taken out the noise.
static TrustRegion discount_luck(const BayesOpt *bayes_opt, const Workset *pool,
                                 TrustRegion focus) {
    int objectives = bayes_opt->archive->goals->objective_count;
    if (!bayes_opt->refit || !isinf(focus.isolation) || objectives > IMPROVEMENT_MAX_OBJECTIVES) {
        return focus;
    }
    View view = {.workset = workset_overview(bayes_opt->archive, bayes_opt->history,
                                             bayes_opt->effort.rows)};
    SurrogateSet surrogates = {.workset = &view.workset};
    for (int target = 0; target < objectives; target++) {
        surrogates.regressors[target] = learn(bayes_opt, &view, target);
    }
    int count;
    int *favourites = front_favourites(&surrogates, &count);
    int favourite = favourites[objectives > 1 ? rng_below(bayes_opt->rng, count) : 0];
    int row = workset_find_contender(pool, view.workset.positions[favourite]);
    for (int target = 0; target < objectives; target++) {
        surrogates.regressors[target]->free(surrogates.regressors[target]);
    }
    free(favourites);
    workset_free(&view.workset);
    return row < 0 ? focus : (TrustRegion){row, INFINITY};
}

static bool propose_locally(const BayesOpt *bayes_opt, const Workset *pool, TrustRegion focus,
                            const double *gains, double *config) {
    const Space *space = bayes_opt->archive->space;
    const double *centre = workset_point(pool, focus.row);
    double *reach = memory_new(pool->count, sizeof(double));
    int rows = (int)fmin(16 + 6 * space->count, bayes_opt->effort.rows);
    View view = {.workset = workset_nearest(pool, centre, gains, rows, reach),
                 .centre = centre,
                 .incumbent = isinf(focus.isolation) ? -1 : pool->positions[focus.row],
                 .weights_seed = rng_next(bayes_opt->rng)};
    double radius = draw_radius(bayes_opt, &view.workset, reach, focus);
    if (isinf(focus.isolation)) {
        radius = fmax(radius, trust_region_blur(pool, focus.row, gains));
    }
    region_set_whole(&view.region, space);
    for (int i = 0; i < space->count; i++) {
        if (space->parameters[i].type != PARAMETER_CATEGORICAL) {
            view.region.lower[i] = fmax(centre[i] - radius / sqrt(gains[i]), 0);
            view.region.upper[i] = fmin(centre[i] + radius / sqrt(gains[i]), 1);
        }
    }
    bool found = propose_in_view(bayes_opt, &view, gains, config);
    workset_free(&view.workset);
    free(reach);
    return found;
}

bool bayes_opt_propose(const BayesOpt *bayes_opt, double *config) {
    double gains[SPACE_MAX_PARAMETERS];
    read_gains(bayes_opt, gains);
    Workset pool = workset_overview(bayes_opt->archive, bayes_opt->history, POOL_ROWS);
    bool found = false;
    if (pool.contender_count > 0) {
        TrustRegion focus = trust_region_choose(&pool, gains, bayes_opt->rng);
        int period = isinf(focus.isolation) ? 2 : 4;
        found = bayes_opt->history->count % period >= 1 &&
                propose_locally(bayes_opt, &pool, discount_luck(bayes_opt, &pool, focus), gains,
                                config);
    }
    workset_free(&pool);
    return found || propose_globally(bayes_opt, gains, config);
}
