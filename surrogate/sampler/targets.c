#include "surrogate/sampler/targets.h"

#include "common/statistics/quantile.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double first_step_doubt = 1.2;

int targets_objective_count(const Goals *goals) {
    return goals->objective_count <= IMPROVEMENT_MAX_OBJECTIVES ? goals->objective_count : 1;
}

int targets_cost(const Goals *goals) {
    return targets_objective_count(goals) + goals->constraint_count;
}

int targets_count(const Goals *goals) {
    return targets_cost(goals) + 2;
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

// A trial that was pruned for its early rank lost to others, and so would one like it. It counts as
// no better than the median complete one, however good it looks.
static void read_objective(const Workset *workset, int objective, double *values) {
    double *complete = memory_new(workset->count, sizeof(double));
    int complete_count = 0;
    for (int row = 0; row < workset->count; row++) {
        const Trial *trial = workset_trial(workset, row);
        values[row] = trial->state == TRIAL_FAILED
                          ? NAN
                          : usable_value(goals_loss(workset->archive->goals,
                                                    workset_measures(workset, row), objective));
        if (trial->state == TRIAL_COMPLETE && !isnan(values[row])) {
            complete[complete_count++] = values[row];
        }
    }
    if (complete_count > 0 && complete_count < workset->count) {
        double median = quantile_of(complete, complete_count, 0.5);
        for (int row = 0; row < workset->count; row++) {
            const Trial *trial = workset_trial(workset, row);
            bool has_forecast = workset->history->prunes_by_forecast &&
                                !isnan(forecaster_predict(workset->archive->forecaster,
                                                          workset->positions[row], objective)
                                           .mean);
            if (trial->state == TRIAL_PRUNED && !has_forecast && values[row] < median) {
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

static void read_measure(const Workset *workset, int measure, double *values) {
    for (int row = 0; row < workset->count; row++) {
        bool failed = workset_trial(workset, row)->state == TRIAL_FAILED;
        values[row] = failed ? NAN : usable_value(workset_measures(workset, row)[measure]);
    }
}

// A cost of nothing, or next to it, counts as a thousandth of the greatest.
static void read_cost(const Workset *workset, double *values) {
    read_measure(workset, workset->history->outcome_count, values);
    double greatest = 0;
    for (int row = 0; row < workset->count; row++) {
        greatest = fmax(greatest, values[row]);
    }
    for (int row = 0; row < workset->count; row++) {
        bool is_known = greatest > 0 && !isnan(values[row]);
        values[row] = is_known ? log(fmax(values[row], 1e-3 * greatest)) : NAN;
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

// Of a trial's final value. For a forecast it falls with the logarithm of the steps that have run.
static double read_unknown_share(const Workset *workset, int row) {
    const Trial *trial = workset_trial(workset, row);
    if (trial->state == TRIAL_COMPLETE || !workset->history->prunes_by_forecast) {
        return trial->state != TRIAL_COMPLETE;
    }
    double end = horizon_last_step(forecaster_horizon(workset->archive->forecaster), trial->config);
    return fmax(1 - log(fmax(trial->last_step, 1)) / log(fmax(end, 2)), 0);
}

Observations targets_observe(const Workset *workset, int target, uint64_t seed) {
    const Goals *goals = workset->archive->goals;
    const Space *space = workset->archive->space;
    int objectives = targets_objective_count(goals);
    Observations observations = {
        .space = space,
        .points = memory_new((size_t)workset->count * space->count, sizeof(double)),
        .values = memory_new(workset->count, sizeof(double)),
        .censoring = memory_new(workset->count, sizeof(double)),
        .doubts = memory_new(workset->count, sizeof(double)),
    };
    if (target == targets_count(goals) - 1) {
        read_failure(workset, observations.values);
    } else if (target == targets_cost(goals)) {
        read_cost(workset, observations.values);
    } else if (target >= objectives) {
        read_measure(workset, goals->objective_count + target - objectives, observations.values);
    } else if (objectives == goals->objective_count) {
        read_objective(workset, target, observations.values);
    } else {
        join_objectives(workset, seed, observations.values);
    }
    for (int row = 0; row < workset->count; row++) {
        if (!isnan(observations.values[row])) {
            int kept = observations.count++;
            observations.values[kept] = observations.values[row];
            double unknown = target <= targets_cost(goals) ? read_unknown_share(workset, row) : 0;
            bool has_doubt = target < targets_cost(goals) && workset->history->prunes_by_forecast;
            observations.censoring[kept] = unknown * unknown;
            observations.doubts[kept] = has_doubt ? first_step_doubt * unknown : 0;
            memcpy(&observations.points[kept * space->count], workset_point(workset, row),
                   space->count * sizeof(double));
        }
    }
    return observations;
}
