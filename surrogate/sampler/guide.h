// Proposes from models of the history. Proposals take turns: over the whole space, to find the
// promising regions, and around one good trial with a model of its neighbours alone, to follow
// detail that a model of everything smooths away.
#pragma once

#include "surrogate/gp/tuner.h"
#include "surrogate/sampler/tried.h"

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
    const Tried *tried;
    const Tuner *tuner; // NULL for the forest
    Effort effort;
    Rng *rng;
} Guide;

// False if it found nothing new.
bool guide_propose(const Guide *guide, double *config);
