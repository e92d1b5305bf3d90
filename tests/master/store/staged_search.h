// A search whose trials a test supplies one by one, in the file STAGED_STORE.
#pragma once

#include "master/results/results.h"
#include "tests/support/testing.h"

#define STAGED_STORE "search.db"

// A float x and a choice, with the one objective "loss".
#define STAGED_SPACE                                                                               \
    "'space': {'x': {'type': 'float', 'low': 0, 'high': 1},"                                       \
    " 'kind': {'type': 'categorical', 'values': ['a', 'b', true]}}"
#define STAGED_EXPERIMENT STAGED_SPACE ", 'objectives': {'loss': 'minimize'}"

typedef struct {
    Experiment *experiment;
    History history;
    DataSummary data;
    Store *store;
    Error error;
} StagedSearch;

// `members` is an experiment without its braces. The model takes any parameter, reports any metric,
// and has the settings "epochs" and "resumes", unless `members` names another. Leaves `store` NULL.
void staged_prepare(StagedSearch *search, const char *members);
// Prepares and opens. If that fails it frees all but the error.
bool staged_try_open(StagedSearch *search, const char *members);
void staged_open(StagedSearch *search, const char *members);
// Closes the store, if there is one, without waiting for readers.
void staged_close(StagedSearch *search);

// Both take test JSON for the parameters and the metrics, and return the trial's number.
int staged_start(StagedSearch *search, const char *parameters);
int staged_trial(StagedSearch *search, const char *parameters, TrialState state,
                 const char *metrics);
Metrics staged_metrics(const char *metrics);
void staged_commit(StagedSearch *search);

// Runs `scenario` on a newly opened search in a child process, which is then killed.
void staged_crash(const char *members, void (*scenario)(StagedSearch *search));

// The rows as "a,b;c,d", valid until the next call. The first reads as wfhps does, and the second
// as any program with SQLite would, which may also write.
const char *staged_query(const char *sql);
const char *staged_plain_sql(const char *sql);
