#include "surrogate/sampler/scout.h"

#include "common/statistics/quantile.h"
#include "surrogate/point.h"

#include <math.h>

enum { RECENT_TRIALS = 64, MOST_SCOUTS = 2 };

// The work of the scouts that go with one proposal, in whole trainings.
static const double scouting_work = 0.12;
static const double random_share = 0.3;
// Of a number's draws, on its two bounds together, while the parent lies on no bound.
static const double least_bound_share = 0.4;

int scouts_per_proposal(Archive *archive, const History *history) {
    if (!history->may_explore) {
        return 0;
    }
    archive_update(archive, history, history->finished_count);
    double shares[RECENT_TRIALS];
    int count = 0;
    for (int i = history->count - 1; i >= 0 && i >= history->count - RECENT_TRIALS; i--) {
        const Trial *trial = &history->trials[i];
        if (trial->curves && (trial->state == TRIAL_PRUNED || trial->state == TRIAL_INTERRUPTED)) {
            shares[count++] = horizon_progress(forecaster_horizon(archive->forecaster), trial);
        }
    }
    return count > 0 && archive->leader_count > 0
               ? (int)fmin(scouting_work / quantile_of(shares, count, 0.5), MOST_SCOUTS)
               : 0;
}

// The more bounds a good trial lies on, the likelier it is that the ranges end too soon.
static double choose_bound_share(const Space *space, const double *config, const double *point) {
    double numbers = 0, on_bounds = 0;
    for (int i = 0; i < space->count; i++) {
        if (space->parameters[i].type != PARAMETER_CATEGORICAL && !isnan(config[i])) {
            double margin = fmax(0.02, 0.51 / parameter_levels(&space->parameters[i]));
            numbers++;
            on_bounds += fmin(point[i], 1 - point[i]) < margin;
        }
    }
    return fmin(least_bound_share + on_bounds / fmax(numbers, 1), 0.9);
}

static double draw_coordinate(const Parameter *parameter, double bound_share, Rng *rng) {
    double unit = rng_uniform(rng);
    bool is_ordered = parameter->type != PARAMETER_CATEGORICAL;
    return is_ordered && rng_uniform(rng) < bound_share ? round(unit) : unit;
}

void scout_spread(const Space *space, double *point) {
    for (int i = 0; i < space->count; i++) {
        if (space->parameters[i].type != PARAMETER_CATEGORICAL) {
            point[i] = fmin(fmax(0.5 + (point[i] - 0.5) / (1 - least_bound_share), 0), 1);
        }
    }
}

void scout_propose(const Archive *archive, const History *history, Rng *rng, double *config) {
    const Space *space = archive->space;
    int choices = archive->goals->objective_count > 1 ? archive->leader_count : 1;
    const double *parent = history->trials[archive->leaders[rng_below(rng, choices)]].config;
    double point[SPACE_MAX_PARAMETERS];
    point_from_config(space, parent, point);
    double bound_share = choose_bound_share(space, parent, point);
    double chance = rng_uniform(rng) < random_share ? 1 : 0.7 * rng_uniform(rng);
    int certain = rng_below(rng, space->count);
    for (int i = 0; i < space->count; i++) {
        if (isnan(parent[i]) || i == certain || rng_uniform(rng) < chance) {
            point[i] = draw_coordinate(&space->parameters[i], bound_share, rng);
        }
    }
    space_from_unit(space, point, config);
}
