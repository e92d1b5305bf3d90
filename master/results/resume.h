// What a search takes over from its store, and which changes to the experiment it allows.
#pragma once

#include "master/results/results.h"

typedef struct {
    ConfigRequest *waiting; // the retries, and then the others
    int count;
    size_t capacity;
    int last_id, retries_started;
} RequestQueue;

// Takes ownership of its parameters.
void request_queue_add(RequestQueue *queue, ConfigRequest request);

typedef struct {
    RequestQueue requests;
    int created_format;
    int budget;
    StoreTally tally;
    int last_number;             // that a trial has, or may have had
    UnfinishedTrial *unfinished; // those that the history has as pending
    int unfinished_count;
    size_t unfinished_capacity;
    // The experiment is not comparable, but no result is stored: the failures now say nothing, and
    // the unfinished trials are not started again.
    bool outdates_failures;
} Resumption;

// That of a new store.
Resumption resume_nothing(const Experiment *experiment);
void resume_free(Resumption *resumption);

// Fills `resumption`, which comes from resume_nothing, and adds to `history`.
bool resume_load(Results *results, const Experiment *experiment, const DataSummary *data,
                 History *history, Resumption *resumption, Error *error);

// Parts of that, which also serve on their own.
void resume_requests(Results *results, RequestQueue *queue);
bool resume_recount_best(Results *results, StoreTally *tally, Error *error);

// Adds a finished trial to `history`, unless it does not fit the experiment; the error says why.
// Numbers outside their range do fit: they still inform the surrogate.
bool resume_adopt(const Experiment *experiment, History *history, const StoredTrial *trial,
                  Error *error);
