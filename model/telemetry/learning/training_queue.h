// Runs training jobs in the background, on a thread pool that gives way to scoring.
#pragma once

#include "common/os/threads.h"
#include "model/telemetry/learning/training_job.h"

typedef struct QueuedTraining QueuedTraining;

// The job belongs to the queue until it is collected or cancelled.
ALLOCATES QueuedTraining *training_queue_submit(Threads *pool, TrainingJob *job);
// Whether collecting would have to wait for another thread.
bool training_queue_is_busy(const QueuedTraining *queued);

// Both free `queued`. The first waits for what training_job_profile gives.
Profile *training_queue_collect(QueuedTraining *queued);
void training_queue_cancel(QueuedTraining *queued);
