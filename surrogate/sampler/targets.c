#include "surrogate/sampler/targets.h"

#include "common/statistics/quantile.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

int targets_objective_count(const Goals *goals) {
    return goals->objective_count <= IMPROVEMENT_MAX_OBJECTIVES ? goals->objective_count : 1;
}

int targets_count(const Goals *goals) {
    return targets_objective_count(goals) + goals->constraint_count + 1;
}

// NaN stands for no value, and the bound keeps differences finite.
static double usable_value(double value) {
    return isfinite(value) ? fmin(fmax(value, -1e150), 1e150) : NAN;
}

// Packs the values that are not NaN, and returns their number.
static int pack_known(const double *values, int count, double *known) {
    int size = 0;
    for (int row = 0; row < count; row++) {
        if (!isnan(values[row])) {
            known[size++] = values[row];
        }
    }
    return size;
}

// A pruned trial lost to others, so it counts as no better than the median complete one, however
// good its early figure looks (as its time always does).
static void read_objective(const Workset *workset, int objective, double *values) {
    double *complete = memory_new(workset->count, sizeof(double));
    int complete_count = 0;
    for (int row = 0; row < workset->count; row++) {
        const Trial *trial = workset_trial(workset, row);
        values[row] =
            trial->state == TRIAL_FAILED
                ? NAN
                : usable_value(goals_loss(workset->archive->goals, trial->outcomes, objective));
        if (trial->state == TRIAL_COMPLETE && !isnan(values[row])) {
            complete[complete_count++] = values[row];
        }
    }
    if (complete_count > 0 && complete_count < workset->count) {
        double median = quantile_of(complete, complete_count, 0.5);
        for (int row = 0; row < workset->count; row++) {
            if (workset_trial(workset, row)->state == TRIAL_PRUNED && values[row] < median) {
                values[row] = median;
            }
        }
    }
    free(complete);
}

// The augmented Chebyshev function, with weights drawn evenly from the simplex.
static void join_objectives(const Workset *workset, uint64_t seed, double *values) {
    int count = workset->count;
    double *losses = memory_new(3 * (size_t)count, sizeof(double));
    double *known = losses + count, *worst = known + count;
    Rng rng = rng_make(seed, 0);
    for (int objective = 0; objective < workset->archive->goals->objective_count; objective++) {
        read_objective(workset, objective, losses);
        int known_count = pack_known(losses, count, known);
        Warp warp =
            known_count > 0 ? warp_make(known, known_count) : (Warp){.span = 1, .median = 1};
        double weight = -log1p(-rng_uniform(&rng)) / warp.median;
        for (int row = 0; row < count; row++) {
            double term = weight * warp_unit(&warp, losses[row]);
            worst[row] = fmax(worst[row], term);
            values[row] += 0.05 * term;
        }
    }
    for (int row = 0; row < count; row++) {
        values[row] += worst[row];
    }
    free(losses);
}

static void read_constraint(const Workset *workset, int constraint, double *values) {
    int outcome = workset->archive->goals->objective_count + constraint;
    for (int row = 0; row < workset->count; row++) {
        const Trial *trial = workset_trial(workset, row);
        values[row] = trial->state == TRIAL_COMPLETE ? usable_value(trial->outcomes[outcome]) : NAN;
    }
}

static void read_failure(const Workset *workset, double *values) {
    bool any = false;
    for (int row = 0; row < workset->count; row++) {
        values[row] = workset_trial(workset, row)->state == TRIAL_FAILED;
        any |= values[row] > 0;
    }
    for (int row = 0; row < workset->count && !any; row++) {
        values[row] = NAN;
    }
}

Observations targets_observe(const Workset *workset, int target, uint64_t seed) {
    const Goals *goals = workset->archive->goals;
    const Space *space = workset->archive->space;
    int objectives = targets_objective_count(goals);
    Observations observations = {
        .space = space,
        .points = memory_new((size_t)workset->count * space->count, sizeof(double)),
        .values = memory_new(workset->count, sizeof(double)),
        .censored = memory_new(workset->count, sizeof(bool)),
    };
    if (target == targets_count(goals) - 1) {
        read_failure(workset, observations.values);
    } else if (target >= objectives) {
        read_constraint(workset, target - objectives, observations.values);
    } else if (objectives == goals->objective_count) {
        read_objective(workset, target, observations.values);
    } else {
        join_objectives(workset, seed, observations.values);
    }
    for (int row = 0; row < workset->count; row++) {
        if (!isnan(observations.values[row])) {
            int kept = observations.count++;
            observations.values[kept] = observations.values[row];
            observations.censored[kept] =
                target < objectives && workset_trial(workset, row)->state == TRIAL_PRUNED;
            memcpy(&observations.points[kept * space->count], workset_point(workset, row),
                   space->count * sizeof(double));
        }
    }
    return observations;
}
