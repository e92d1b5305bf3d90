// Runs lessons on background threads, first come first served. One thread calls these functions.
#pragma once

#include "model/telemetry/learning/training_job.h"

typedef struct TrainingQueue TrainingQueue;
typedef struct Assignment Assignment;

// With no threads, or where the system grants none, lessons run when they are collected.
ALLOCATES TrainingQueue *training_queue_create(int threads);
// Every assignment must have been collected or cancelled.
void training_queue_destroy(TrainingQueue *training_queue);

// The lesson belongs to the workshop until it is collected or cancelled.
ALLOCATES Assignment *training_queue_submit(TrainingQueue *training_queue,
                                            TrainingJob *training_job);
// Whether collecting would have to wait for another thread.
bool training_queue_is_busy(TrainingQueue *training_queue, const Assignment *assignment);

// Both free the assignment. The first waits for what training_job_profile gives.
Profile *training_queue_collect(TrainingQueue *training_queue, Assignment *assignment);
void training_queue_cancel(TrainingQueue *training_queue, Assignment *assignment);
