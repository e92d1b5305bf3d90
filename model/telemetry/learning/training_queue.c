#include "model/telemetry/learning/training_queue.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <unistd.h>

// Where cores are short, scoring comes first.
enum { TRAINING_NICENESS = 5 };

typedef enum { ASSIGNMENT_QUEUED, ASSIGNMENT_RUNNING, ASSIGNMENT_DONE } AssignmentState;

struct Assignment {
    TrainingJob *training_job;
    Profile *result;
    AssignmentState state;
    atomic_bool cancelled;
    TAILQ_ENTRY(Assignment) link;
};

struct TrainingQueue {
    pthread_mutex_t mutex; // guards the queue, `closing` and each assignment's state
    pthread_cond_t changed;
    TAILQ_HEAD(, Assignment) queue;
    bool closing;
    pthread_t *threads;
    int thread_count;
};

// Called, and returns, with the mutex held.
static void run_assignment(TrainingQueue *training_queue, Assignment *assignment) {
    TAILQ_REMOVE(&training_queue->queue, assignment, link);
    assignment->state = ASSIGNMENT_RUNNING;
    pthread_mutex_unlock(&training_queue->mutex);
    while (!assignment->cancelled && training_job_advance(assignment->training_job)) {
    }
    if (!assignment->cancelled) {
        assignment->result = training_job_profile(assignment->training_job);
    }
    pthread_mutex_lock(&training_queue->mutex);
    assignment->state = ASSIGNMENT_DONE;
    pthread_cond_broadcast(&training_queue->changed);
}

static void *work(void *context) {
    TrainingQueue *training_queue = context;
    // On Linux a priority is the thread's own.
    setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, 0) + TRAINING_NICENESS);
    pthread_mutex_lock(&training_queue->mutex);
    while (!training_queue->closing) {
        if (TAILQ_EMPTY(&training_queue->queue)) {
            pthread_cond_wait(&training_queue->changed, &training_queue->mutex);
        } else {
            run_assignment(training_queue, TAILQ_FIRST(&training_queue->queue));
        }
    }
    pthread_mutex_unlock(&training_queue->mutex);
    return NULL;
}

TrainingQueue *training_queue_create(int threads) {
    TrainingQueue *training_queue = memory_new(1, sizeof *training_queue);
    pthread_mutex_init(&training_queue->mutex, NULL);
    pthread_cond_init(&training_queue->changed, NULL);
    TAILQ_INIT(&training_queue->queue);
    training_queue->threads = memory_new(threads, sizeof *training_queue->threads);
    while (training_queue->thread_count < threads &&
           pthread_create(&training_queue->threads[training_queue->thread_count], NULL, work,
                          training_queue) == 0) {
        training_queue->thread_count++;
    }
    return training_queue;
}

void training_queue_destroy(TrainingQueue *training_queue) {
    pthread_mutex_lock(&training_queue->mutex);
    training_queue->closing = true;
    pthread_cond_broadcast(&training_queue->changed);
    pthread_mutex_unlock(&training_queue->mutex);
    for (int i = 0; i < training_queue->thread_count; i++) {
        pthread_join(training_queue->threads[i], NULL);
    }
    pthread_cond_destroy(&training_queue->changed);
    pthread_mutex_destroy(&training_queue->mutex);
    free(training_queue->threads);
    free(training_queue);
}

Assignment *training_queue_submit(TrainingQueue *training_queue, TrainingJob *training_job) {
    Assignment *assignment = memory_new(1, sizeof *assignment);
    assignment->training_job = training_job;
    pthread_mutex_lock(&training_queue->mutex);
    TAILQ_INSERT_TAIL(&training_queue->queue, assignment, link);
    pthread_cond_broadcast(&training_queue->changed);
    pthread_mutex_unlock(&training_queue->mutex);
    return assignment;
}

bool training_queue_is_busy(TrainingQueue *training_queue, const Assignment *assignment) {
    pthread_mutex_lock(&training_queue->mutex);
    bool busy = training_queue->thread_count > 0 && assignment->state != ASSIGNMENT_DONE;
    pthread_mutex_unlock(&training_queue->mutex);
    return busy;
}

Profile *training_queue_collect(TrainingQueue *training_queue, Assignment *assignment) {
    pthread_mutex_lock(&training_queue->mutex);
    if (assignment->state == ASSIGNMENT_QUEUED &&
        (training_queue->thread_count == 0 || assignment->cancelled)) {
        run_assignment(training_queue, assignment);
    }
    while (assignment->state != ASSIGNMENT_DONE) {
        pthread_cond_wait(&training_queue->changed, &training_queue->mutex);
    }
    pthread_mutex_unlock(&training_queue->mutex);
    Profile *result = assignment->result;
    free(assignment);
    return result;
}

void training_queue_cancel(TrainingQueue *training_queue, Assignment *assignment) {
    assignment->cancelled = true;
    profile_free(training_queue_collect(training_queue, assignment));
}
