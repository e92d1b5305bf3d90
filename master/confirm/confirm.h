// `wfhps confirm`: runs a search's best trials again on fresh seeds, and says which is really best.
#pragma once

#include "common/experiment/experiment.h"
#include "common/table/rows.h"
#include "transport/transport.h"

enum { CONFIRM_RUNS_A_TRIAL = 10 };

typedef struct {
    const Experiment *experiment;
    const char *store_path;
    const char *resume_command;
    int top;
    int trial;   // confirms this one alone, unless it is 0
    int repeats; // 0 to race
    int runs;    // a race's budget; 0 for CONFIRM_RUNS_A_TRIAL for each
    double allocation_end;
    RowFormat format;
} ConfirmRequest;

// Takes over the transport. Repeats that the store has are not run again.
bool confirm_run(const ConfirmRequest *request, Transport *transport, Error *error);
