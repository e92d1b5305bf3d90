#include "surrogate/acquisition/maximize.h"

#include "surrogate/lbfgs.h"
#include "surrogate/ranking.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    GRADIENT_STEPS = 30,
    NEIGHBOURS = 32,
    NEIGHBOUR_ROUNDS = 6,
    MANY_LEVELS = 12, // from here on, a stepped number is climbed as if it were continuous
};

// How far along some parameter's range a proposal stays from each pending point.
static const double clearance = 0.005;

typedef struct {
    const Maximization *task;
    const Space *space;
    Rng *rng;
    double best_score;
    double *best_config;
} Climber;

// Points on their way to being scored.
typedef struct {
    double *points, *configs, *scores;
    int count;
} Batch;

typedef struct {
    double point[SPACE_MAX_PARAMETERS], config[SPACE_MAX_PARAMETERS];
    double score;
} Candidate;

static Batch batch_make(const Space *space, int room) {
    size_t size = (size_t)room * space->count;
    double *block = memory_new(2 * size + room, sizeof(double));
    return (Batch){block, block + size, block + 2 * size, 0};
}

static Candidate batch_get(const Space *space, const Batch *batch, int i) {
    Candidate candidate = {.score = batch->scores[i]};
    memcpy(candidate.point, &batch->points[i * space->count], space->count * sizeof(double));
    memcpy(candidate.config, &batch->configs[i * space->count], space->count * sizeof(double));
    return candidate;
}

static bool is_crowded(const Climber *climber, const double *point) {
    const Space *space = climber->space;
    for (int other = 0; other < climber->task->pending_count; other++) {
        const double *pending = &climber->task->pending[other * space->count];
        int i = 0;
        while (i < space->count && (space->parameters[i].type == PARAMETER_CATEGORICAL
                                        ? point[i] == pending[i]
                                        : fabs(point[i] - pending[i]) < clearance)) {
            i++;
        }
        if (i == space->count) {
            return true;
        }
    }
    return false;
}

// Snaps and scores the points, and keeps the best that may be proposed.
static void score_batch(Climber *climber, Batch *batch) {
    int dimension = climber->space->count;
    for (int i = 0; i < batch->count; i++) {
        point_snap(climber->space, &batch->points[i * dimension], &batch->configs[i * dimension]);
    }
    acquisition_score(climber->task->acquisition, batch->points, batch->count, batch->scores);
    for (int i = 0; i < batch->count; i++) {
        const double *config = &batch->configs[i * dimension];
        if (isnan(batch->scores[i]) || seen_set_has(climber->task->seen, config)) {
            batch->scores[i] = -INFINITY;
        } else if (batch->scores[i] > climber->best_score &&
                   !is_crowded(climber, &batch->points[i * dimension])) {
            climber->best_score = batch->scores[i];
            memcpy(climber->best_config, config, dimension * sizeof(double));
        }
    }
}

static double draw_coordinate(const Climber *climber, int i) {
    const Region *region = climber->task->region;
    return region->lower[i] + rng_uniform(climber->rng) * (region->upper[i] - region->lower[i]);
}

// `scale` is a share of the region. A stepped number moves by a level at least.
static double move_coordinate(const Climber *climber, int i, double from, double scale) {
    const Parameter *parameter = &climber->space->parameters[i];
    const Region *region = climber->task->region;
    if (parameter->type == PARAMETER_CATEGORICAL) {
        return rng_uniform(climber->rng);
    }
    double step = scale * (region->upper[i] - region->lower[i]) * rng_normal(climber->rng);
    double to = fmin(fmax(from + step, region->lower[i]), region->upper[i]);
    double value = parameter->step > 0 ? parameter_from_unit(parameter, from) : NAN;
    if (parameter->step > 0 && parameter_from_unit(parameter, to) == value) {
        double next = value + copysign(parameter->step, step);
        return parameter_to_unit(parameter, fmin(fmax(next, parameter->low), parameter->high));
    }
    return to;
}

// Copies a point with its inactive parameters drawn afresh, in case a change wakes them.
static void copy_awake(const Climber *climber, const double *from, double *point) {
    const Space *space = climber->space;
    double config[SPACE_MAX_PARAMETERS];
    space_from_unit(space, from, config);
    for (int i = 0; i < space->count; i++) {
        point[i] = isnan(config[i]) ? rng_uniform(climber->rng) : from[i];
    }
}

static double draw_scale(Rng *rng) {
    return 0.4 * pow(0.01, rng_uniform(rng));
}

// Moves anything from one parameter to all, mostly few.
static void vary(const Climber *climber, const double *from, double *point) {
    int dimension = climber->space->count, certain = rng_below(climber->rng, dimension);
    double scale = draw_scale(climber->rng), share = pow(dimension, -rng_uniform(climber->rng));
    copy_awake(climber, from, point);
    for (int i = 0; i < dimension; i++) {
        const Parameter *parameter = &climber->space->parameters[i];
        double chance = parameter_levels(parameter) < MANY_LEVELS ? share * share : share;
        if (i == certain || rng_uniform(climber->rng) < chance) {
            point[i] = move_coordinate(climber, i, point[i],
                                       i == certain ? draw_scale(climber->rng) * 2 : scale);
        }
    }
}

static const double *choose_parent(const Climber *climber) {
    const Maximization *task = climber->task;
    int count;
    const int *favourites = acquisition_favourites(task->acquisition, &count);
    if (task->centre || count == 0) {
        return task->centre;
    }
    double draw = rng_uniform(climber->rng);
    bool front = targets_objective_count(task->workset->archive->goals) > 1;
    int rank = (int)(front ? count * draw : pow(count + 1, draw * draw) - 1);
    return workset_point(task->workset, favourites[rank]);
}

static void fill_candidates(const Climber *climber, Batch *batch) {
    int dimension = climber->space->count;
    for (; batch->count < climber->task->candidates; batch->count++) {
        double *point = &batch->points[batch->count * dimension];
        const double *parent = batch->count % 2 ? choose_parent(climber) : NULL;
        if (parent) {
            vary(climber, parent, point);
            continue;
        }
        for (int i = 0; i < dimension; i++) {
            point[i] = draw_coordinate(climber, i);
        }
    }
}

static double negated_score(void *context, const double *point, double *gradient) {
    const Climber *climber = context;
    double score = acquisition_differentiate(climber->task->acquisition, point, gradient);
    for (int i = 0; i < climber->space->count; i++) {
        gradient[i] = -gradient[i];
    }
    return -score;
}

// Scores the batch, and moves the candidate to its best if that is better.
static bool move_to_best(Climber *climber, Batch *batch, Candidate *candidate) {
    score_batch(climber, batch);
    bool moved = false;
    for (int i = 0; i < batch->count; i++) {
        if (batch->scores[i] > candidate->score) {
            *candidate = batch_get(climber->space, batch, i);
            moved = true;
        }
    }
    free(batch->points);
    return moved;
}

// Moves the active numbers that have at least so many levels.
static void follow_gradient(Climber *climber, Candidate *candidate, double least_levels) {
    const Space *space = climber->space;
    Region bounds = *climber->task->region;
    double width = 0;
    for (int i = 0; i < space->count; i++) {
        const Parameter *parameter = &space->parameters[i];
        if (isnan(candidate->config[i]) || parameter->type == PARAMETER_CATEGORICAL ||
            parameter_levels(parameter) < least_levels) {
            bounds.lower[i] = bounds.upper[i] = candidate->point[i];
        }
        width = fmax(width, bounds.upper[i] - bounds.lower[i]);
    }
    if (width > 0) {
        Batch batch = batch_make(space, 1);
        batch.count = 1;
        memcpy(batch.points, candidate->point, space->count * sizeof(double));
        LbfgsProblem problem = {negated_score, climber,      space->count, bounds.lower,
                                bounds.upper,  0.02 * width, 3e-3};
        lbfgs_run(&problem, GRADIENT_STEPS, batch.points);
        move_to_best(climber, &batch, candidate);
    }
}

// Changes one parameter at a time, while that helps. False if it never did.
static bool try_neighbours(Climber *climber, Candidate *candidate, bool only_discrete) {
    const Space *space = climber->space;
    int movable[SPACE_MAX_PARAMETERS], round = 0;
    for (bool moved = true; moved && round < NEIGHBOUR_ROUNDS; round += moved) {
        int count = 0;
        for (int i = 0; i < space->count; i++) {
            if (!isnan(candidate->config[i]) && (!only_discrete || space->parameters[i].step > 0)) {
                movable[count++] = i;
            }
        }
        rng_shuffle(climber->rng, movable, count);
        Batch batch = batch_make(space, NEIGHBOURS);
        for (; batch.count < NEIGHBOURS && batch.count < 6 * count; batch.count++) {
            double *point = &batch.points[batch.count * space->count];
            int i = movable[batch.count % count];
            copy_awake(climber, candidate->point, point);
            point[i] = move_coordinate(climber, i, point[i], draw_scale(climber->rng));
        }
        moved = move_to_best(climber, &batch, candidate);
    }
    return round > 0;
}

static void climb(Climber *climber, Candidate candidate) {
    if (!acquisition_is_smooth(climber->task->acquisition)) {
        try_neighbours(climber, &candidate, false);
        return;
    }
    follow_gradient(climber, &candidate, MANY_LEVELS);
    if (try_neighbours(climber, &candidate, true)) {
        follow_gradient(climber, &candidate, INFINITY);
    }
}

bool maximize(const Maximization *task, Rng *rng, double *config) {
    const Space *space = task->workset->archive->space;
    Climber climber = {task, space, rng, -INFINITY, config};
    Batch batch = batch_make(space, task->candidates);
    fill_candidates(&climber, &batch);
    score_batch(&climber, &batch);
    // Climbs start in turn from the best variation and the best random point that are left.
    int *order = ranking_order(batch.scores, batch.count);
    int next[2] = {batch.count, batch.count};
    for (int turn = 0; turn < task->climbs; turn++) {
        int kind = (order[batch.count - 1] + turn) % 2;
        do {
            next[kind]--;
        } while (next[kind] > 0 && order[next[kind]] % 2 != kind);
        climb(&climber, batch_get(space, &batch, order[next[kind]]));
    }
    free(order);
    free(batch.points);
    return climber.best_score > -INFINITY;
}
