#include "model/telemetry/learning/training_queue.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

// Where cores are short, scoring comes first.
enum { TRAINING_NICENESS = 5 };

struct QueuedTraining {
    Threads *pool;
    ThreadJob *handle;
    TrainingJob *job;
    Profile *result;
    atomic_bool cancelled;
};

static void train(void *context, int task, int thread) {
    (void)task;
    QueuedTraining *queued = context;
    if (thread > 0) {
        // On Linux a priority is the thread's own: 0 names this one, and the process's id the
        // first.
        setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, getpid()) + TRAINING_NICENESS);
    }
    while (!queued->cancelled && training_job_advance(queued->job)) {
    }
    if (!queued->cancelled) {
        queued->result = training_job_profile(queued->job);
    }
}

QueuedTraining *training_queue_submit(Threads *pool, TrainingJob *job) {
    QueuedTraining *queued = memory_new(1, sizeof *queued);
    queued->pool = pool;
    queued->job = job;
    queued->handle = threads_submit(pool, train, queued);
    return queued;
}

bool training_queue_is_busy(const QueuedTraining *queued) {
    return threads_is_busy(queued->pool, queued->handle);
}

Profile *training_queue_collect(QueuedTraining *queued) {
    threads_wait(queued->pool, queued->handle, queued->cancelled);
    Profile *result = queued->result;
    free(queued);
    return result;
}

void training_queue_cancel(QueuedTraining *queued) {
    queued->cancelled = true;
    profile_free(training_queue_collect(queued));
}
