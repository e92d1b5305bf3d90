// Which trial to start next: one from `wfhps retry`, one that was cut short, one from `wfhps add`,
// one of search.initial, or else a proposal.
#pragma once

#include "master/discovery/discovery.h"
#include "master/store/store.h"

typedef struct TrialQueue TrialQueue;

// A trial that is to be run.
typedef struct {
    int position;              // in the history
    int failures;              // of its attempts in this run
    int losses, master_deaths; // as in UnfinishedTrial
    EarlierAttempts earlier;   // in all runs, and kept up to date during an attempt
} QueuedTrial;

// Borrows all four; the store may be NULL, and so is the discovery for a declared space. The
// history's pending trials come first.
ALLOCATES TrialQueue *trial_queue_create(const Experiment *experiment, Store *store,
                                         History *history, Discovery *discovery);
void trial_queue_free(TrialQueue *queue);

// False if the space is used up, or a queued configuration had to be dropped.
// `waiting` is as for sampler_propose.
bool trial_queue_take(TrialQueue *queue, int waiting, QueuedTrial *queued);
// Takes that trial, if it waits and has had no more than `attempts`.
bool trial_queue_take_number(TrialQueue *queue, int number, int attempts, QueuedTrial *queued);
void trial_queue_put_back(TrialQueue *queue, const QueuedTrial *queued);

// A trial has told of its parameters, so a space that was used up may no longer be.
void trial_queue_widen(TrialQueue *queue);
// Takes a trial that waits out of the queue. False if it is not there.
bool trial_queue_remove(TrialQueue *queue, int position, QueuedTrial *queued);
// Whether a trial waits for another attempt, or the user has queued a configuration.
bool trial_queue_has_waiting(const TrialQueue *queue);

// For after a change to the history's finished trials, which samplers take to be fixed.
void trial_queue_reread(TrialQueue *queue);

// Whether trial_queue_take is known to fail.
bool trial_queue_is_exhausted(const TrialQueue *queue);
// As sampler_allow_threads.
void trial_queue_allow_threads(TrialQueue *queue, int threads);
// As sampler_refine.
bool trial_queue_refine(TrialQueue *queue);
SurrogateKind trial_queue_surrogate(const TrialQueue *queue);
