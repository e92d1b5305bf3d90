#include "surrogate/sampler/sampler.h"

#include "surrogate/sampler/bayes_opt.h"

#include <math.h>
#include <stdlib.h>

struct Sampler {
    SurrogateKind kind;
    uint64_t seed;
    bool shared; // whether it has been seen to serve several workers
    Archive archive;
    SeenSet *seen;
    RefitSchedule *refit; // only for the Gaussian process
};

// One worker waits for nobody else, and gets the most thought.
static const Effort lone_effort = {
    .rows = 300, .candidates = 300, .climbs = 4, .local_steps = 10, .trees = 32};
static const Effort shared_effort = {
    .rows = 192, .pending_rows = 64, .candidates = 160, .climbs = 2, .local_steps = 5, .trees = 24};
static const Effort hurried_effort = {
    .rows = 128, .pending_rows = 64, .candidates = 64, .climbs = 1, .local_steps = 2, .trees = 12};

// From so many waiting workers on, their time is worth more than a better proposal.
enum { HURRY_WAITING = 8 };

// The Gaussian process's points are about as good as the forest's or better, in every kind of space
// measured. Past this size one of its proposals takes over a tenth of a second.
enum { GP_MAX_PARAMETERS = 128 };

static SurrogateKind choose_kind(const Space *space) {
    return space->count <= GP_MAX_PARAMETERS ? SURROGATE_GP : SURROGATE_FOREST;
}

Sampler *sampler_create(SurrogateKind kind, const Space *space, const Goals *goals, uint64_t seed) {
    Sampler *sampler = memory_new(1, sizeof *sampler);
    sampler->kind = kind == SURROGATE_AUTO ? choose_kind(space) : kind;
    sampler->seed = seed;
    sampler->archive = (Archive){.space = space, .goals = goals};
    sampler->seen = seen_set_create(space);
    if (sampler->kind == SURROGATE_GP) {
        sampler->refit = refit_create(&sampler->archive);
    }
    return sampler;
}

void sampler_free(Sampler *sampler) {
    if (sampler) {
        refit_free(sampler->refit);
        seen_set_free(sampler->seen);
        archive_free(&sampler->archive);
        free(sampler);
    }
}

SurrogateKind sampler_kind(const Sampler *sampler) {
    return sampler->kind;
}

// The steps of fitting that take about a millisecond or two.
static int brief_steps(const History *history) {
    double share = fmin(fmax(history->finished_count, 1) / shared_effort.rows, 1);
    return (int)fmin(1 / (share * share), 40);
}

static void catch_up(Sampler *sampler, const History *history, bool hurried) {
    if (!sampler->refit) {
        archive_update(&sampler->archive, history, history->finished_count);
    } else if (!sampler->shared) {
        refit_update_exactly(sampler->refit, history, lone_effort.rows);
    } else {
        int steps = hurried && history->count % 2 ? 0 : brief_steps(history);
        refit_update_briefly(sampler->refit, history, shared_effort.rows, steps);
    }
}

static bool has_enough_to_model(const Archive *archive) {
    int wanted = (int)fmin(5 + archive->space->count / 2.0, 16);
    return archive->inside_count > 0 && archive->usable_count >= wanted;
}

// The middle of the ranges, where people put their best guess, then an even spread.
static bool propose_start(const Sampler *sampler, const History *history, double *config) {
    const Space *space = sampler->archive.space;
    double point[SPACE_MAX_PARAMETERS];
    point_from_sequence(space->count, ~sampler->seed, history->count, point);
    for (int i = 0; i < space->count && history->count == 0; i++) {
        point[i] = space->parameters[i].type == PARAMETER_CATEGORICAL ? point[i] : 0.5;
    }
    space_from_unit(space, point, config);
    return !seen_set_has(sampler->seen, config);
}

static bool propose_informed(Sampler *sampler, const History *history, int waiting, Rng *rng,
                             double *config) {
    bool hurried = waiting >= HURRY_WAITING;
    sampler->shared |= waiting > 0 || history->pending_count > 0;
    catch_up(sampler, history, hurried);
    if (!has_enough_to_model(&sampler->archive)) {
        return propose_start(sampler, history, config);
    }
    BayesOpt bayes_opt = {history,        &sampler->archive, sampler->seen,
                          sampler->refit, lone_effort,       rng};
    if (sampler->shared) {
        bayes_opt.effort = hurried ? hurried_effort : shared_effort;
    }
    return bayes_opt_propose(&bayes_opt, config);
}

bool sampler_propose(Sampler *sampler, const History *history, int waiting, double *config) {
    seen_set_update(sampler->seen, history);
    // Its own stream, apart from the trials' seeds.
    Rng rng = rng_make(rng_derive(sampler->seed, UINT64_MAX), history->count);
    return (sampler->kind != SURROGATE_RANDOM &&
            propose_informed(sampler, history, waiting, &rng, config)) ||
           seen_set_draw_new(sampler->seen, &rng, config);
}

bool sampler_refine(Sampler *sampler, const History *history) {
    return sampler->refit && sampler->shared &&
           refit_update_briefly(sampler->refit, history, shared_effort.rows, brief_steps(history));
}
