// Proposes from models of the history. Proposals take turns: over the whole space, to find the
// promising regions, and around one good trial with a model of its neighbours alone, to follow
// detail that a model of everything smooths away.
#pragma once

#include "surrogate/gp/refit.h"
#include "surrogate/sampler/seen_set.h"

// How hard to think. These bound the cost of a proposal, whatever the history's length.
typedef struct {
    int rows;         // of a working set
    int pending_rows; // running trials that the models take into account
    int candidates, climbs;
    int local_steps; // of fitting a neighbourhood's hyperparameters
    int trees;
} Effort;

typedef struct {
    const History *history;
    const Archive *archive;
    const SeenSet *seen;
    const RefitSchedule *refit; // NULL for the forest
    Effort effort;
    Rng *rng;
} BayesOpt;

// False if it found nothing new.
bool bayes_opt_propose(const BayesOpt *bayes_opt, double *config);
