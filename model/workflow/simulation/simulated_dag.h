// A made-up workflow in the shape that Pegasus plans: a directory is made, each of several lanes
// splits its input, merges the parts and analyses the result, and outputs are staged out.
#pragma once

#include "model/workflow/runs/columns.h"
#include "model/workflow/runs/dag.h"

enum { SIMULATED_MIN_JOBS = 6 };

// What a job needs in a typical run.
typedef struct {
    JobType type;
    double cpu_time, input_bytes, output_bytes;
} JobProfile;

// Both depend on nothing but their arguments, so that runs of any seed fit one model.
ALLOCATES Dag *simulated_dag_new(int job_count);
JobProfile simulated_job_profile(const char *name);
