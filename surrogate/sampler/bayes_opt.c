#include "surrogate/sampler/bayes_opt.h"

#include "surrogate/sampler/batch.h"
#include "surrogate/sampler/scout.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    SamplingMethod method;
    uint64_t seed;
    bool parallel; // whether it has been seen to serve several workers
    Archive archive;
    Archive scouting; // apart, since the surrogate decides how far the other is read
    const SeenSet *seen;
    Surrogate *surrogate;
    ProposalBatch batch;
    int backlog_fits; // made so far
} BayesOpt;

// A lone worker keeps nobody else waiting, and gets the most computation.
static const ProposalBudget lone_budget = {.rows = 300,
                                           .candidates = 300,
                                           .restarts = 4,
                                           .gradient_steps = 30,
                                           .local_steps = 10,
                                           .trees = 32};
static const ProposalBudget parallel_budget = {.rows = 192,
                                               .pending_rows = 64,
                                               .candidates = 160,
                                               .restarts = 2,
                                               .gradient_steps = 30,
                                               .local_steps = 5,
                                               .trees = 24};
static const ProposalBudget backlog_budget = {.rows = 128,
                                              .pending_rows = 64,
                                              .candidates = 24,
                                              .restarts = 1,
                                              .gradient_steps = 6,
                                              .local_steps = 2,
                                              .trees = 12};

// From so many waiting workers on, their time is worth more than a better proposal, and one batch
// serves half of them.
enum { BACKLOG = 8 };

// The steps of fitting that take about a millisecond or two.
static int brief_steps(const History *history) {
    double share =
        fmin(fmax(history->finished_count + history->partial_count, 1) / parallel_budget.rows, 1);
    return (int)fmin(1 / (share * share), 40);
}

static void update_surrogate(BayesOpt *opt, const History *history) {
    if (opt->parallel) {
        opt->surrogate->update(opt->surrogate, history, parallel_budget.rows, brief_steps(history));
    } else {
        opt->surrogate->update(opt->surrogate, history, lone_budget.rows, UNTIL_CONVERGED);
    }
}

static bool has_enough_to_model(const Archive *archive, const History *history) {
    int wanted = (int)fmin(5 + archive->space->count / 2.0, 16);
    return archive->inside_count > 0 && archive->usable_count + history->partial_count >= wanted;
}

// The middle of the ranges, where people put their best guess, then an even spread.
static bool propose_from_design(const BayesOpt *opt, const History *history, double *config) {
    const Space *space = opt->archive.space;
    double point[SPACE_MAX_PARAMETERS];
    point_from_sequence(space->count, ~opt->seed, history->count, point);
    for (int i = 0; i < space->count && history->count == 0; i++) {
        point[i] = space->parameters[i].type == PARAMETER_CATEGORICAL ? point[i] : 0.5;
    }
    // Unless the trials have turned out to report no steps, poor ones will be stopped.
    if (history->may_explore && (history->finished_count == 0 || history->rungs_reached > 0)) {
        scout_spread(space, point);
    }
    space_from_unit(space, point, config);
    return !seen_set_has(opt->seen, config);
}

static bool has_running_trial(const History *history) {
    for (int i = 0; i < history->pending_count; i++) {
        if (history->trials[history->pending[i]].state == TRIAL_RUNNING) {
            return true;
        }
    }
    return false;
}

static bool take_from_batch(BayesOpt *opt, double *config) {
    return proposal_batch_take(&opt->batch, opt->archive.space, opt->seen, config);
}

static bool propose(SamplingMethod *self, const History *history, int waiting, Rng *rng,
                    double *config) {
    BayesOpt *opt = (BayesOpt *)self;
    if (take_from_batch(opt, config)) {
        return true;
    }
    opt->parallel = opt->parallel || waiting > 0 || has_running_trial(history);
    int period = 1 + scouts_per_proposal(&opt->scouting, history);
    if (history->count % period > 0) {
        scout_propose(&opt->scouting, history, rng, config);
        if (!seen_set_has(opt->seen, config)) {
            return true;
        }
    }
    update_surrogate(opt, history);
    if (!has_enough_to_model(&opt->archive, history)) {
        return propose_from_design(opt, history, config);
    }
    Proposer proposer = {.history = history,
                         .archive = &opt->archive,
                         .seen = opt->seen,
                         .surrogate = opt->surrogate,
                         .budget = opt->parallel ? parallel_budget : lone_budget,
                         .rng = rng,
                         .turn = history->count / period,
                         .wanted = 1};
    int fits = 1;
    if (waiting >= BACKLOG) {
        proposer.budget = backlog_budget;
        proposer.turn = opt->backlog_fits;
        proposer.wanted = (int)fmin(waiting / 2.0, BATCH_MAX_PER_FIT);
        fits = (int)fmin(waiting / 2.0 / proposer.wanted, BATCH_MAX_FITS);
        opt->backlog_fits += fits;
    }
    proposal_batch_fill(&opt->batch, &proposer, fits, self->threads);
    return take_from_batch(opt, config);
}

static bool refine(SamplingMethod *self, const History *history) {
    BayesOpt *opt = (BayesOpt *)self;
    return opt->parallel && opt->surrogate->update(opt->surrogate, history, parallel_budget.rows,
                                                   brief_steps(history));
}

static void free_method(SamplingMethod *self) {
    BayesOpt *opt = (BayesOpt *)self;
    opt->surrogate->free(opt->surrogate);
    archive_free(&opt->archive);
    archive_free(&opt->scouting);
    proposal_batch_free(&opt->batch);
    free(opt);
}

SamplingMethod *bayes_opt_create(Surrogate *(*create_surrogate)(Archive *archive),
                                 const Space *space, const Goals *goals, const SeenSet *seen,
                                 uint64_t seed) {
    BayesOpt *opt = memory_new(1, sizeof *opt);
    *opt = (BayesOpt){.method = {.propose = propose, .refine = refine, .free = free_method},
                      .seed = seed,
                      .archive = {.space = space, .goals = goals},
                      .scouting = {.space = space, .goals = goals},
                      .seen = seen};
    opt->surrogate = create_surrogate(&opt->archive);
    return &opt->method;
}
