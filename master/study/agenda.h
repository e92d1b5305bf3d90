// Which trial to start next: one that was cut short, then one of search.initial, then a proposal.
#pragma once

#include "master/store/store.h"

typedef struct Agenda Agenda;

// A trial that is to be run.
typedef struct {
    int position; // in the history
    int failures; // of its attempts in this run
    int losses;   // of its workers in this run
} Task;

// Borrows all three. The history's pending trials become the first tasks.
ALLOCATES Agenda *agenda_create(const Experiment *experiment, Store *store, History *history);
void agenda_free(Agenda *agenda);

// False if the space is used up. `waiting` is as for sampler_propose.
bool agenda_take(Agenda *agenda, int waiting, Task *task);
void agenda_put_back(Agenda *agenda, const Task *task);

// Whether agenda_take is known to fail.
bool agenda_is_exhausted(const Agenda *agenda);
// As sampler_refine.
bool agenda_refine(Agenda *agenda);
SurrogateKind agenda_surrogate(const Agenda *agenda);
