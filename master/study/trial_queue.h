// Which trial to start next: one that was cut short, then one of search.initial, then a proposal.
#pragma once

#include "master/store/store.h"

typedef struct TrialQueue TrialQueue;

// A trial that is to be run.
typedef struct {
    int position; // in the history
    int failures; // of its attempts in this run
    int losses;   // of its workers in this run
} Task;

// Borrows all three. The history's pending trials become the first tasks.
ALLOCATES TrialQueue *trial_queue_create(const Experiment *experiment, Store *store,
                                         History *history);
void trial_queue_free(TrialQueue *trial_queue);

// False if the space is used up. `waiting` is as for sampler_propose.
bool trial_queue_take(TrialQueue *trial_queue, int waiting, Task *task);
void trial_queue_put_back(TrialQueue *trial_queue, const Task *task);

// Whether trial_queue_take is known to fail.
bool trial_queue_is_exhausted(const TrialQueue *trial_queue);
// As sampler_refine.
bool trial_queue_refine(TrialQueue *trial_queue);
SurrogateKind trial_queue_surrogate(const TrialQueue *trial_queue);
