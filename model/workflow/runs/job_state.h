// How far each job of a run got.
#pragma once

#include "model/workflow/runs/dag.h"

// The failures stand in the order in which they are blamed for a run.
typedef enum {
    JOB_FINISHED,
    JOB_FAILED,  // its last attempt exited badly
    JOB_HELD,    // and not released since
    JOB_STOPPED, // it started, but the run ended first
    JOB_NEVER_RAN,
    JOB_RUNNING, // submitted, in a run that is still going
    JOB_WAITING, // not yet submitted
    JOB_STATE_COUNT,
} JobState;

// By JobState, NULL-terminated: as the column `job_state` spells them.
extern const char *const job_state_names[];

bool job_state_is_failure(JobState state);
bool job_state_is_pending(JobState state);

// The job that is most to blame for the run's failure, or -1 if none failed.
int job_states_culprit(const uint8_t *states, const Dag *dag);

// "ls failed; a and b never ran", or NULL if every job finished. The caller frees the text.
char *job_states_describe(const uint8_t *states, const Dag *dag);
