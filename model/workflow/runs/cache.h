// Parses a workflow's traces once for each host, and maps the result in every process.
#pragma once

#include "common/base/file.h"
#include "model/workflow/runs/dag.h"
#include "model/workflow/runs/run_image.h"

typedef struct {
    const Dag *dag;
    const Columns *columns;
    const cJSON *patterns;
    const PathList *files; // what they matched
    bool unlabelled;
} RunRequest;

// Files that cannot be used are counted in the image. Where the cache cannot be written, the
// process keeps a copy of its own.
ALLOCATES RunImage *cache_load(const RunRequest *request);
