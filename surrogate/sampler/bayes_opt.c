#include "surrogate/sampler/bayes_opt.h"

#include "surrogate/sampler/proposal.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    SamplingMethod method;
    uint64_t seed;
    bool parallel; // whether it has been seen to serve several workers
    Archive archive;
    const SeenSet *seen;
    Surrogate *surrogate;
} BayesOpt;

// A lone worker keeps nobody else waiting, and gets the most computation.
static const ProposalBudget lone_budget = {
    .rows = 300, .candidates = 300, .restarts = 4, .local_steps = 10, .trees = 32};
static const ProposalBudget parallel_budget = {.rows = 192,
                                               .pending_rows = 64,
                                               .candidates = 160,
                                               .restarts = 2,
                                               .local_steps = 5,
                                               .trees = 24};
static const ProposalBudget backlog_budget = {.rows = 128,
                                              .pending_rows = 64,
                                              .candidates = 64,
                                              .restarts = 1,
                                              .local_steps = 2,
                                              .trees = 12};

// From so many waiting workers on, their time is worth more than a better proposal.
enum { BACKLOG = 8 };

// The steps of fitting that take about a millisecond or two.
static int brief_steps(const History *history) {
    double share = fmin(fmax(history->finished_count, 1) / parallel_budget.rows, 1);
    return (int)fmin(1 / (share * share), 40);
}

static void update_surrogate(BayesOpt *opt, const History *history, bool backlog) {
    if (!opt->parallel) {
        opt->surrogate->update(opt->surrogate, history, lone_budget.rows, UNTIL_CONVERGED);
    } else {
        int steps = backlog && history->count % 2 ? 0 : brief_steps(history);
        opt->surrogate->update(opt->surrogate, history, parallel_budget.rows, steps);
    }
}

static bool has_enough_to_model(const Archive *archive) {
    int wanted = (int)fmin(5 + archive->space->count / 2.0, 16);
    return archive->inside_count > 0 && archive->usable_count >= wanted;
}

// The middle of the ranges, where people put their best guess, then an even spread.
static bool propose_from_design(const BayesOpt *opt, const History *history, double *config) {
    const Space *space = opt->archive.space;
    double point[SPACE_MAX_PARAMETERS];
    point_from_sequence(space->count, ~opt->seed, history->count, point);
    for (int i = 0; i < space->count && history->count == 0; i++) {
        point[i] = space->parameters[i].type == PARAMETER_CATEGORICAL ? point[i] : 0.5;
    }
    space_from_unit(space, point, config);
    return !seen_set_has(opt->seen, config);
}

static bool propose(SamplingMethod *self, const History *history, int waiting, Rng *rng,
                    double *config) {
    BayesOpt *opt = (BayesOpt *)self;
    bool backlog = waiting >= BACKLOG;
    opt->parallel |= waiting > 0 || history->pending_count > 0;
    update_surrogate(opt, history, backlog);
    if (!has_enough_to_model(&opt->archive)) {
        return propose_from_design(opt, history, config);
    }
    Proposer proposer = {history, &opt->archive, opt->seen, opt->surrogate, lone_budget, rng};
    if (opt->parallel) {
        proposer.budget = backlog ? backlog_budget : parallel_budget;
    }
    return proposer_propose(&proposer, config);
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
    free(opt);
}

SamplingMethod *bayes_opt_create(Surrogate *(*create_surrogate)(Archive *archive),
                                 const Space *space, const Goals *goals, const SeenSet *seen,
                                 uint64_t seed) {
    BayesOpt *opt = memory_new(1, sizeof *opt);
    *opt = (BayesOpt){.method = {propose, refine, free_method},
                      .seed = seed,
                      .archive = {.space = space, .goals = goals},
                      .seen = seen};
    opt->surrogate = create_surrogate(&opt->archive);
    return &opt->method;
}
