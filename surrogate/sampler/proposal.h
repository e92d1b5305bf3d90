// Proposes from models of the history. Proposals take turns: over the whole space, to find the
// promising regions, and around one good trial with a model of its neighbours alone, to follow
// detail that a model of everything smooths away. When the search stalls, alternatives get turns
// too.
#pragma once

#include "surrogate/sampler/seen_set.h"
#include "surrogate/sampler/surrogate.h"

// Bounds on the cost of a proposal, whatever the history's length.
typedef struct {
    int rows;         // of a working set
    int pending_rows; // running trials that the models take into account
    int candidates, restarts, gradient_steps;
    int local_steps; // of fitting a neighbourhood's hyperparameters
    int trees;
} ProposalBudget;

typedef struct {
    const History *history;
    const Archive *archive;
    const SeenSet *seen;
    Surrogate *surrogate;
    ProposalBudget budget;
    Rng *rng;
    int turn;   // counts up, and decides the kind of proposal
    int wanted; // proposals from the one fit
} Proposer;

// Returns how many it found, each new and apart from the others. `configs` has room for `wanted`.
// Several calls may run at once, on one history and archive, each with its own `rng`.
int proposer_propose(const Proposer *proposer, double *configs);
