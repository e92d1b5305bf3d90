#include "surrogate/sampler/proposal.h"

#include "common/statistics/ranking.h"
#include "surrogate/acquisition/maximize.h"
#include "surrogate/sampler/alternative.h"
#include "surrogate/sampler/trust_region.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// The trials among which neighbours are sought: enough for an overview to hold a whole front.
enum { POOL_ROWS = 9 * ARCHIVE_LEADERS };

// A trial that can be stopped early risks less, so the search looks further afield. That fades once
// so many trials are complete, since only care improves on the best of them.
static const double pruned_boldness = 2;
enum { BOLD_TRIALS = 12 };

// Where one proposal looks, and what it learns from.
typedef struct {
    Workset workset;
    Region region;
    const double *centre;  // NULL for the whole space
    int incumbent;         // position in the history of the trial to beat, or -1 for the best
    bool is_neighbourhood; // whether the working set is
    uint64_t weights_seed;
} SearchRegion;

static Regressor *learn(const Proposer *proposer, const SearchRegion *view, int target) {
    Observations observations = targets_observe(&view->workset, target, view->weights_seed);
    bool is_subset =
        view->is_neighbourhood && view->workset.count < proposer->archive->usable_count;
    FitRequest request = {.observations = &observations,
                          .target = target,
                          .refit_steps = is_subset ? proposer->budget.local_steps : NO_REFIT,
                          .trees = proposer->budget.trees,
                          .rng = proposer->rng};
    Regressor *regressor =
        observations.count > 0 ? proposer->surrogate->fit(proposer->surrogate, &request) : NULL;
    observations_free(&observations);
    return regressor;
}

// The running trials' points: the latest first, or the nearest to the view's centre. There is room
// for the proposals after them.
static double *gather_running(const Proposer *proposer, const SearchRegion *view,
                              const double *gains, int *found) {
    const History *history = proposer->history;
    const Space *space = proposer->archive->space;
    int count = 0, room = history->pending_count, dimension = space->count;
    double *points = memory_new((size_t)room * dimension, sizeof(double));
    double *sorted = memory_new((size_t)(room + proposer->wanted) * dimension, sizeof(double));
    double *keys = memory_new(room, sizeof(double));
    for (int i = 0; i < room; i++) {
        const Trial *trial = &history->trials[history->pending[i]];
        if (trial->state != TRIAL_RUNNING) {
            continue;
        }
        double *point = &points[count * dimension];
        point_from_config(space, trial->config, point);
        for (int j = 0; j < dimension; j++) {
            point[j] = fmin(fmax(point[j], -1), 2); // one from before a range was narrowed
        }
        keys[count++] =
            view->centre ? point_distance(space, view->centre, point, gains) : -history->pending[i];
    }
    *found = count;
    int *order = ranking_order(keys, count);
    for (int i = 0; i < count; i++) {
        memcpy(&sorted[i * dimension], &points[order[i] * dimension], dimension * sizeof(double));
    }
    free(order);
    free(keys);
    free(points);
    return sorted;
}

static bool has_stopped_trial(const Workset *workset) {
    for (int row = 0; row < workset->count && workset->history->may_explore; row++) {
        const Trial *trial = workset_trial(workset, row);
        if (trial->curves && (trial->state == TRIAL_PRUNED || trial->state == TRIAL_INTERRUPTED)) {
            return true;
        }
    }
    return false;
}

static double choose_boldness(const Proposer *proposer, const SearchRegion *view) {
    if (view->is_neighbourhood || !has_stopped_trial(&view->workset)) {
        return 0;
    }
    return pruned_boldness *
           pow(BOLD_TRIALS / fmax(proposer->archive->inside_count, BOLD_TRIALS), 2);
}

static int propose_in_view(const Proposer *proposer, const SearchRegion *view, const double *gains,
                           double *configs) {
    int pending_count = 0, modelled = proposer->budget.pending_rows;
    double *pending = gather_running(proposer, view, gains, &pending_count);
    SurrogateSet surrogates = {.workset = &view->workset,
                               .boldness = choose_boldness(proposer, view),
                               .pending = pending,
                               .pending_count = pending_count < modelled ? pending_count : modelled,
                               .incumbent = workset_find_eligible(&view->workset, view->incumbent)};
    for (int target = 0; target < targets_count(proposer->archive->goals); target++) {
        surrogates.regressors[target] = learn(proposer, view, target);
    }
    Maximization task = {
        .workset = &view->workset,
        .acquisition = acquisition_create(&surrogates),
        .region = &view->region,
        .centre = view->centre,
        .seen = proposer->seen,
        .pending = pending,
        .pending_count = pending_count,
        .candidates = proposer->budget.candidates,
        .restarts = proposer->budget.restarts,
        .gradient_steps = proposer->budget.gradient_steps,
    };
    const Space *space = proposer->archive->space;
    int found = 0;
    while (maximize(&task, proposer->rng, &configs[found * space->count]) &&
           ++found < proposer->wanted) {
        double *point = &pending[task.pending_count++ * space->count];
        point_from_config(space, &configs[(found - 1) * space->count], point);
        acquisition_add_pending(task.acquisition, point);
    }
    acquisition_free(task.acquisition);
    free(pending);
    return found;
}

static int propose_globally(const Proposer *proposer, const double *gains, double *configs) {
    SearchRegion view = {
        .workset = workset_overview(proposer->archive, proposer->history, proposer->budget.rows),
        .incumbent = -1,
        .weights_seed = rng_next(proposer->rng)};
    region_set_whole(&view.region, proposer->archive->space);
    int found = propose_in_view(proposer, &view, gains, configs);
    workset_free(&view.workset);
    return found;
}

// Along a parameter of gain 1. It shrinks as trials gather about the centre, and opens again when
// that moves on. Now and then it takes in all the neighbours, to get over a ripple.
static double draw_radius(const Proposer *proposer, const Workset *neighbours, const double *reach,
                          TrustRegion trust) {
    int dimension = proposer->archive->space->count;
    double shrink = pow(0.3, rng_uniform(proposer->rng));
    if (isinf(trust.isolation) && rng_uniform(proposer->rng) < 0.3) {
        return shrink * reach[neighbours->count - 1] / sqrt(dimension);
    }
    int rank = 3 + dimension < neighbours->count / 2 ? 3 + dimension : neighbours->count / 2;
    return shrink * fmin(1.5 * reach[rank] / sqrt(dimension), 0.9 * trust.isolation);
}

// A leader of noisy trials is partly lucky. Moves the trust region to one that leads once the
// Gaussian process has taken out the noise.
static TrustRegion centre_on_posterior_mean(const Proposer *proposer, const Workset *pool,
                                            TrustRegion trust) {
    int objectives = proposer->archive->goals->objective_count;
    if (!proposer->surrogate->estimates_noise || !isinf(trust.isolation) ||
        objectives > IMPROVEMENT_MAX_OBJECTIVES) {
        return trust;
    }
    SearchRegion view = {
        .workset = workset_overview(proposer->archive, proposer->history, proposer->budget.rows)};
    SurrogateSet surrogates = {.workset = &view.workset};
    for (int target = 0; target < objectives; target++) {
        surrogates.regressors[target] = learn(proposer, &view, target);
    }
    int count;
    int *predicted_best = front_predicted_best(&surrogates, &count);
    int chosen = predicted_best[objectives > 1 ? rng_below(proposer->rng, count) : 0];
    int row = workset_find_eligible(pool, view.workset.positions[chosen]);
    for (int target = 0; target < objectives; target++) {
        surrogates.regressors[target]->free(surrogates.regressors[target]);
    }
    free(predicted_best);
    workset_free(&view.workset);
    return row < 0 ? trust : (TrustRegion){row, INFINITY};
}

static int propose_locally(const Proposer *proposer, const Workset *pool, TrustRegion trust,
                           const double *gains, double *configs) {
    const Space *space = proposer->archive->space;
    const double *centre = workset_point(pool, trust.row);
    double *reach = memory_new(pool->count, sizeof(double));
    int rows = (int)fmin(16 + 6 * space->count, proposer->budget.rows);
    SearchRegion view = {.workset = workset_nearest(pool, centre, gains, rows, reach),
                         .centre = centre,
                         .is_neighbourhood = true,
                         .incumbent = isinf(trust.isolation) ? -1 : pool->positions[trust.row],
                         .weights_seed = rng_next(proposer->rng)};
    double radius = draw_radius(proposer, &view.workset, reach, trust);
    if (isinf(trust.isolation)) {
        radius = fmax(radius, trust_region_noise_radius(pool, trust.row, gains));
    }
    region_set_whole(&view.region, space);
    for (int i = 0; i < space->count; i++) {
        if (space->parameters[i].type != PARAMETER_CATEGORICAL) {
            view.region.lower[i] = fmax(centre[i] - radius / sqrt(gains[i]), 0);
            view.region.upper[i] = fmin(centre[i] + radius / sqrt(gains[i]), 1);
        }
    }
    int found = propose_in_view(proposer, &view, gains, configs);
    workset_free(&view.workset);
    free(reach);
    return found;
}

static int propose_alternative(const Proposer *proposer, const Workset *pool, const double *gains,
                               double *configs) {
    Alternative alternative;
    if (proposer->archive->goals->objective_count > 1 || !alternative_choose(pool, &alternative)) {
        return 0;
    }
    bool has_best = alternative.row >= 0;
    SearchRegion view = {
        .workset = workset_overview(proposer->archive, proposer->history, proposer->budget.rows),
        .region = alternative.region,
        .centre = has_best ? workset_point(pool, alternative.row) : NULL,
        .incumbent = has_best ? pool->positions[alternative.row] : -1};
    if (has_best && workset_find_eligible(&view.workset, view.incumbent) < 0) {
        double *reach = memory_new(pool->count, sizeof(double));
        workset_free(&view.workset);
        view.workset = workset_nearest(pool, view.centre, gains, proposer->budget.rows, reach);
        free(reach);
    }
    int found = propose_in_view(proposer, &view, gains, configs);
    workset_free(&view.workset);
    return found;
}

static int propose_about_a_trial(const Proposer *proposer, const double *gains, double *configs) {
    Workset pool = workset_overview(proposer->archive, proposer->history, POOL_ROWS);
    int found = proposer->turn % 3 == 2 ? propose_alternative(proposer, &pool, gains, configs) : 0;
    if (found == 0) {
        TrustRegion trust = trust_region_choose(&pool, gains, proposer->rng);
        int period = isinf(trust.isolation) ? 2 : 4;
        // Scouts already vary the best trial, and leave the model more turns for the whole space.
        bool is_scouted = isinf(trust.isolation) && has_stopped_trial(&pool) &&
                          proposer->archive->inside_count < BOLD_TRIALS;
        if (is_scouted ? proposer->turn % 4 == 1 : proposer->turn % period >= 1) {
            trust = centre_on_posterior_mean(proposer, &pool, trust);
            found = propose_locally(proposer, &pool, trust, gains, configs);
        }
    }
    workset_free(&pool);
    return found;
}

int proposer_propose(const Proposer *proposer, double *configs) {
    double gains[SPACE_MAX_PARAMETERS];
    proposer->surrogate->read_gains(proposer->surrogate, gains);
    int found =
        proposer->archive->leader_count > 0 ? propose_about_a_trial(proposer, gains, configs) : 0;
    return found > 0 ? found : propose_globally(proposer, gains, configs);
}
