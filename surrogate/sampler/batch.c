#include "surrogate/sampler/batch.h"

#include "surrogate/acquisition/maximize.h"
#include "surrogate/gp/posterior.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const Proposer *first;
    int fits;
    uint64_t seed;
    double *configs; // BATCH_MAX_PER_FIT places for each fit
    int found[BATCH_MAX_FITS];
} FitRound;

void proposal_batch_free(ProposalBatch *batch) {
    threads_destroy(batch->threads);
    free(batch->configs);
}

static double *configs_of(const FitRound *round, int fit) {
    return &round->configs[(size_t)fit * BATCH_MAX_PER_FIT * round->first->archive->space->count];
}

static void propose_from_fit(FitRound *round, int fit) {
    Rng rng = rng_make(round->seed, fit);
    Proposer proposer = *round->first;
    proposer.rng = &rng;
    proposer.turn += fit;
    round->found[fit] = proposer_propose(&proposer, configs_of(round, fit));
}

// The first task keeps the surrogate learning at a step for each fit, as when they come one by one.
static void run_task(void *context, int task, int thread) {
    (void)thread;
    FitRound *round = context;
    Surrogate *surrogate = round->first->surrogate;
    if (task > 0) {
        propose_from_fit(round, task - 1);
    } else if (surrogate->work_ahead != NULL) {
        surrogate->work_ahead(surrogate, round->fits - 1);
    }
}

// The fits know nothing of each other's proposals, so those that are too close are left out here.
static int join_fits(const FitRound *round) {
    const Space *space = round->first->archive->space;
    size_t dimension = space->count;
    int fits = round->fits;
    double *points = memory_new((size_t)fits * BATCH_MAX_PER_FIT * dimension, sizeof(double));
    int count = 0;
    for (int fit = 0; fit < fits; fit++) {
        int earlier = count;
        for (int i = 0; i < round->found[fit]; i++) {
            const double *config = configs_of(round, fit) + i * dimension;
            point_from_config(space, config, &points[count * dimension]);
            if (!maximize_is_crowded(space, &points[count * dimension], points, earlier)) {
                memmove(&round->configs[count++ * dimension], config, dimension * sizeof(double));
            }
        }
    }
    free(points);
    return count;
}

void proposal_batch_fill(ProposalBatch *batch, const Proposer *proposer, int fits, int threads) {
    if (batch->configs == NULL) {
        batch->configs = memory_new((size_t)BATCH_MAX_FITS * BATCH_MAX_PER_FIT,
                                    proposer->archive->space->count * sizeof(double));
    }
    batch->used = 0;
    if (fits == 1) {
        batch->count = proposer_propose(proposer, batch->configs);
        return;
    }
    if (batch->threads == NULL) {
        int usable = posterior_allows_threads() ? threads : 1;
        batch->threads = threads_create(usable <= BATCH_MAX_FITS ? usable : 1 + BATCH_MAX_FITS);
    }
    FitRound round = {.first = proposer,
                      .fits = fits,
                      .seed = rng_next(proposer->rng),
                      .configs = batch->configs};
    threads_run(batch->threads, 1 + fits, run_task, NULL, &round);
    batch->count = join_fits(&round);
}

bool proposal_batch_take(ProposalBatch *batch, const Space *space, const SeenSet *seen,
                         double *config) {
    size_t dimension = space->count;
    while (batch->used < batch->count) {
        memcpy(config, &batch->configs[batch->used++ * dimension], dimension * sizeof(double));
        if (!seen_set_has(seen, config)) {
            return true;
        }
    }
    return false;
}
