// Configurations that are proposed together and handed out one by one. For a long queue of workers
// they come from several fits, which run side by side if there are threads to spare. They never
// depend on the number of threads.
#pragma once

#include "common/os/threads.h"
#include "surrogate/sampler/proposal.h"

enum { BATCH_MAX_FITS = 8, BATCH_MAX_PER_FIT = 32 };

// Start from {0}.
typedef struct {
    double *configs;
    int count, used;
    Threads *threads; // NULL until several fits are made
} ProposalBatch;

void proposal_batch_free(ProposalBatch *batch);

// Replaces the configurations with those of `fits` proposers like this one, which take its turn and
// those that follow.
void proposal_batch_fill(ProposalBatch *batch, const Proposer *proposer, int fits, int threads);
// False when none is left that is new.
bool proposal_batch_take(ProposalBatch *batch, const Space *space, const SeenSet *seen,
                         double *config);
