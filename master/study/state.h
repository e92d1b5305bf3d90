// What the study's loop and its handling of events share.
#pragma once

#include "master/study/durations.h"
#include "master/study/progress.h"
#include "master/study/pruner.h"
#include "master/study/study.h"
#include "master/study/trial_queue.h"

typedef enum { SLOT_EXPECTED, SLOT_FREE, SLOT_BUSY, SLOT_RESTING, SLOT_LOST } SlotState;

// A worker, and the attempt at a trial that it is busy with.
typedef struct {
    SlotState state;
    Task task;
    RungHistory climb;
    // The step at which the trial was told to stop is its result, whatever it reports afterwards.
    Metrics *final_report;
    int failures_in_a_row;
    double rests_until;
} Slot;

typedef struct {
    const StudyPlan *plan;
    const Experiment *experiment;
    Pool *pool;
    History history;
    Store *store;
    TrialQueue *trial_queue;
    Pruner *pruner;
    Progress progress;
    Durations durations;

    Slot *slots;
    int slot_counts[SLOT_LOST + 1]; // by SlotState
    int next_worker;                // where the search for a free one goes on
    int finished;                   // over all runs, committed or not

    // Of this run.
    int started, succeeded, failed;
    double last_loss;   // of a worker
    Error last_failure; // with the end of its log
    bool warned_of_curves, warned_of_resting, announced_drain;
} Study;

void study_set_slot(Study *study, int worker, SlotState state);
void study_handle_event(Study *study, const PoolEvent *event);
// Forgets the worker's attempt, which has ended in this state.
void study_end_attempt(Study *study, int worker, TrialState state);
