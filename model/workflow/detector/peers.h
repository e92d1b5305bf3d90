// Groups a workflow's jobs by what they do. Pegasus names a job after its program and then numbers
// it, so peers are the jobs whose names agree up to the first digit.
#pragma once

#include "model/workflow/runs/dag.h"

typedef struct {
    int job_count, group_count;
    int *groups; // [job]
    int *sizes;  // [group]
} PeerGroups;

PeerGroups peer_groups_make(const Dag *dag);
void peer_groups_free(PeerGroups *peers);
