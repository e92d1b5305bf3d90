#include "surrogate/acquisition/maximize.h"

#include "common/experiment/rules.h"
#include "common/statistics/ranking.h"
#include "surrogate/lbfgs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    NEIGHBOURS = 32,
    STEPS_PER_ROUND = 5, // of neighbours
    MANY_LEVELS = 12,    // from here on, a stepped number is optimised as if it were continuous
};

// How far along some parameter's range a proposal stays from each pending point.
static const double clearance = 0.005;

typedef struct {
    const Maximization *task;
    const Space *space;
    Rng *rng;
    double best_score;
    double *best_config;
} Maximizer;

// Points on their way to being scored.
typedef struct {
    double *points, *configs, *scores;
    int count;
} CandidateBatch;

typedef struct {
    double point[SPACE_MAX_PARAMETERS], config[SPACE_MAX_PARAMETERS];
    double score;
} Candidate;

static CandidateBatch batch_make(const Space *space, int room) {
    size_t size = (size_t)room * space->count;
    double *block = memory_new(2 * size + room, sizeof(double));
    return (CandidateBatch){block, block + size, block + 2 * size, 0};
}

static Candidate batch_get(const Space *space, const CandidateBatch *batch, int i) {
    Candidate candidate = {.score = batch->scores[i]};
    memcpy(candidate.point, &batch->points[i * space->count], space->count * sizeof(double));
    memcpy(candidate.config, &batch->configs[i * space->count], space->count * sizeof(double));
    return candidate;
}

bool maximize_is_crowded(const Space *space, const double *point, const double *others, int count) {
    for (int other = 0; other < count; other++) {
        const double *pending = &others[other * space->count];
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

// From the top down, since thousands of pending points make each look for crowding slow.
static void keep_best(Maximizer *maximizer, const CandidateBatch *batch) {
    const Maximization *task = maximizer->task;
    int dimension = maximizer->space->count;
    double *scores = memory_copy(batch->scores, batch->count, sizeof(double));
    while (batch->count > 0) {
        int top = 0;
        for (int i = 1; i < batch->count; i++) {
            top = scores[i] > scores[top] ? i : top;
        }
        if (scores[top] <= maximizer->best_score) {
            break;
        }
        if (!maximize_is_crowded(maximizer->space, &batch->points[top * dimension], task->pending,
                                 task->pending_count)) {
            maximizer->best_score = scores[top];
            memcpy(maximizer->best_config, &batch->configs[top * dimension],
                   dimension * sizeof(double));
        }
        scores[top] = -INFINITY;
    }
    free(scores);
}

// Snaps and scores the points, and keeps the best that may be proposed.
static void score_batch(Maximizer *maximizer, CandidateBatch *batch) {
    int dimension = maximizer->space->count;
    for (int i = 0; i < batch->count; i++) {
        point_snap(maximizer->space, &batch->points[i * dimension], &batch->configs[i * dimension]);
    }
    acquisition_score(maximizer->task->acquisition, batch->points, batch->count, batch->scores);
    for (int i = 0; i < batch->count; i++) {
        const double *config = &batch->configs[i * dimension];
        if (isnan(batch->scores[i]) || seen_set_has(maximizer->task->seen, config)) {
            batch->scores[i] = -INFINITY;
        }
    }
    keep_best(maximizer, batch);
}

static double draw_coordinate(const Maximizer *maximizer, int i) {
    const Region *region = maximizer->task->region;
    return region->lower[i] + rng_uniform(maximizer->rng) * (region->upper[i] - region->lower[i]);
}

// `scale` is a share of the region. A stepped number moves by a level at least.
static double move_coordinate(const Maximizer *maximizer, int i, double from, double scale) {
    const Parameter *parameter = &maximizer->space->parameters[i];
    const Region *region = maximizer->task->region;
    if (parameter->type == PARAMETER_CATEGORICAL) {
        return draw_coordinate(maximizer, i);
    }
    double step = scale * (region->upper[i] - region->lower[i]) * rng_normal(maximizer->rng);
    double to = fmin(fmax(from + step, region->lower[i]), region->upper[i]);
    double value = parameter->step > 0 ? parameter_from_unit(parameter, from) : NAN;
    if (parameter->step > 0 && parameter_from_unit(parameter, to) == value) {
        double next = value + copysign(parameter->step, step);
        return parameter_to_unit(parameter, fmin(fmax(next, parameter->low), parameter->high));
    }
    return to;
}

// Copies a point with its inactive parameters drawn afresh, in case a change activates them.
static void copy_with_fresh_inactive(const Maximizer *maximizer, const double *from,
                                     double *point) {
    const Space *space = maximizer->space;
    double config[SPACE_MAX_PARAMETERS];
    space_from_unit(space, from, config);
    for (int i = 0; i < space->count; i++) {
        point[i] = isnan(config[i]) ? rng_uniform(maximizer->rng) : from[i];
    }
}

static double draw_scale(Rng *rng) {
    return 0.4 * pow(0.01, rng_uniform(rng));
}

// Moves anything from one parameter to all, mostly few.
static void vary(const Maximizer *maximizer, const double *from, double *point) {
    int dimension = maximizer->space->count, certain = rng_below(maximizer->rng, dimension);
    double scale = draw_scale(maximizer->rng), share = pow(dimension, -rng_uniform(maximizer->rng));
    copy_with_fresh_inactive(maximizer, from, point);
    for (int i = 0; i < dimension; i++) {
        const Parameter *parameter = &maximizer->space->parameters[i];
        double chance = parameter_levels(parameter) < MANY_LEVELS ? share * share : share;
        if (i == certain || rng_uniform(maximizer->rng) < chance) {
            point[i] = move_coordinate(maximizer, i, point[i],
                                       i == certain ? draw_scale(maximizer->rng) * 2 : scale);
        }
    }
}

static const double *choose_parent(const Maximizer *maximizer) {
    const Maximization *task = maximizer->task;
    int count;
    const int *predicted_best = acquisition_predicted_best(task->acquisition, &count);
    if (task->centre || count == 0) {
        return task->centre;
    }
    double draw = rng_uniform(maximizer->rng);
    bool front = targets_objective_count(task->workset->archive->goals) > 1;
    int rank = (int)(front ? count * draw : pow(count + 1, draw * draw) - 1);
    return workset_point(task->workset, predicted_best[rank]);
}

static void fill_candidates(const Maximizer *maximizer, CandidateBatch *batch) {
    int dimension = maximizer->space->count;
    for (; batch->count < maximizer->task->candidates; batch->count++) {
        double *point = &batch->points[batch->count * dimension];
        const double *parent = batch->count % 2 ? choose_parent(maximizer) : NULL;
        if (parent) {
            vary(maximizer, parent, point);
            rules_retreat(maximizer->space, parent, point);
            continue;
        }
        for (int i = 0; i < dimension; i++) {
            point[i] = draw_coordinate(maximizer, i);
        }
        parent = maximizer->space->rules ? choose_parent(maximizer) : NULL;
        if (parent && batch->count % 4) {
            rules_retreat(maximizer->space, parent, point);
        }
    }
}

static double negated_score(void *context, const double *point, double *gradient) {
    const Maximizer *maximizer = context;
    double score = acquisition_differentiate(maximizer->task->acquisition, point, gradient);
    for (int i = 0; i < maximizer->space->count; i++) {
        gradient[i] = -gradient[i];
    }
    return -score;
}

// Scores the batch, and moves the candidate to its best if that is better.
static bool move_to_best(Maximizer *maximizer, CandidateBatch *batch, Candidate *candidate) {
    score_batch(maximizer, batch);
    bool moved = false;
    for (int i = 0; i < batch->count; i++) {
        if (batch->scores[i] > candidate->score) {
            *candidate = batch_get(maximizer->space, batch, i);
            moved = true;
        }
    }
    free(batch->points);
    return moved;
}

// Moves the active numbers that have at least so many levels.
static void follow_gradient(Maximizer *maximizer, Candidate *candidate, double least_levels) {
    const Space *space = maximizer->space;
    Region bounds = *maximizer->task->region;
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
        CandidateBatch batch = batch_make(space, 1);
        batch.count = 1;
        memcpy(batch.points, candidate->point, space->count * sizeof(double));
        LbfgsProblem problem = {negated_score, maximizer,    space->count, bounds.lower,
                                bounds.upper,  0.02 * width, 3e-3};
        lbfgs_run(&problem, maximizer->task->gradient_steps, batch.points);
        rules_retreat(space, candidate->point, batch.points);
        move_to_best(maximizer, &batch, candidate);
    }
}

// Changes one parameter at a time, while that helps. False if it never did.
static bool try_neighbours(Maximizer *maximizer, Candidate *candidate, bool only_discrete) {
    const Space *space = maximizer->space;
    int movable[SPACE_MAX_PARAMETERS], round = 0;
    int rounds = maximizer->task->gradient_steps / STEPS_PER_ROUND;
    for (bool moved = true; moved && round < rounds; round += moved) {
        int count = 0;
        for (int i = 0; i < space->count; i++) {
            if (!isnan(candidate->config[i]) && (!only_discrete || space->parameters[i].step > 0)) {
                movable[count++] = i;
            }
        }
        rng_shuffle(maximizer->rng, movable, count);
        CandidateBatch batch = batch_make(space, NEIGHBOURS);
        for (; batch.count < NEIGHBOURS && batch.count < 6 * count; batch.count++) {
            double *point = &batch.points[batch.count * space->count];
            int i = movable[batch.count % count];
            copy_with_fresh_inactive(maximizer, candidate->point, point);
            point[i] = move_coordinate(maximizer, i, point[i], draw_scale(maximizer->rng));
        }
        moved = move_to_best(maximizer, &batch, candidate);
    }
    return round > 0;
}

static void search_locally(Maximizer *maximizer, Candidate candidate) {
    if (!acquisition_is_smooth(maximizer->task->acquisition)) {
        try_neighbours(maximizer, &candidate, false);
        return;
    }
    follow_gradient(maximizer, &candidate, MANY_LEVELS);
    if (try_neighbours(maximizer, &candidate, true)) {
        follow_gradient(maximizer, &candidate, INFINITY);
    }
}

bool maximize(const Maximization *task, Rng *rng, double *config) {
    const Space *space = task->workset->archive->space;
    Maximizer maximizer = {task, space, rng, -INFINITY, config};
    CandidateBatch batch = batch_make(space, task->candidates);
    fill_candidates(&maximizer, &batch);
    score_batch(&maximizer, &batch);
    // Local searches start in turn from the best variation and the best random point that are left.
    int *order = ranking_order(batch.scores, batch.count);
    int next[2] = {batch.count, batch.count};
    for (int turn = 0; turn < task->restarts; turn++) {
        int kind = (order[batch.count - 1] + turn) % 2;
        do {
            next[kind]--;
        } while (next[kind] > 0 && order[next[kind]] % 2 != kind);
        search_locally(&maximizer, batch_get(space, &batch, order[next[kind]]));
    }
    free(order);
    free(batch.points);
    return maximizer.best_score > -INFINITY;
}
