#include "model/telemetry/learning/workshop.h"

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
    Lesson *lesson;
    Profile *result;
    AssignmentState state;
    atomic_bool cancelled;
    TAILQ_ENTRY(Assignment) link;
};

struct Workshop {
    pthread_mutex_t mutex; // guards the queue, `closing` and each assignment's state
    pthread_cond_t changed;
    TAILQ_HEAD(, Assignment) queue;
    bool closing;
    pthread_t *threads;
    int thread_count;
};

// Called, and returns, with the mutex held.
static void run_assignment(Workshop *workshop, Assignment *assignment) {
    TAILQ_REMOVE(&workshop->queue, assignment, link);
    assignment->state = ASSIGNMENT_RUNNING;
    pthread_mutex_unlock(&workshop->mutex);
    while (!assignment->cancelled && lesson_advance(assignment->lesson)) {
    }
    if (!assignment->cancelled) {
        assignment->result = lesson_profile(assignment->lesson);
    }
    pthread_mutex_lock(&workshop->mutex);
    assignment->state = ASSIGNMENT_DONE;
    pthread_cond_broadcast(&workshop->changed);
}

static void *work(void *context) {
    Workshop *workshop = context;
    // On Linux a priority is the thread's own.
    setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, 0) + TRAINING_NICENESS);
    pthread_mutex_lock(&workshop->mutex);
    while (!workshop->closing) {
        if (TAILQ_EMPTY(&workshop->queue)) {
            pthread_cond_wait(&workshop->changed, &workshop->mutex);
        } else {
            run_assignment(workshop, TAILQ_FIRST(&workshop->queue));
        }
    }
    pthread_mutex_unlock(&workshop->mutex);
    return NULL;
}

Workshop *workshop_create(int threads) {
    Workshop *workshop = memory_new(1, sizeof *workshop);
    pthread_mutex_init(&workshop->mutex, NULL);
    pthread_cond_init(&workshop->changed, NULL);
    TAILQ_INIT(&workshop->queue);
    workshop->threads = memory_new(threads, sizeof *workshop->threads);
    while (workshop->thread_count < threads &&
           pthread_create(&workshop->threads[workshop->thread_count], NULL, work, workshop) == 0) {
        workshop->thread_count++;
    }
    return workshop;
}

void workshop_destroy(Workshop *workshop) {
    pthread_mutex_lock(&workshop->mutex);
    workshop->closing = true;
    pthread_cond_broadcast(&workshop->changed);
    pthread_mutex_unlock(&workshop->mutex);
    for (int i = 0; i < workshop->thread_count; i++) {
        pthread_join(workshop->threads[i], NULL);
    }
    pthread_cond_destroy(&workshop->changed);
    pthread_mutex_destroy(&workshop->mutex);
    free(workshop->threads);
    free(workshop);
}

Assignment *workshop_submit(Workshop *workshop, Lesson *lesson) {
    Assignment *assignment = memory_new(1, sizeof *assignment);
    assignment->lesson = lesson;
    pthread_mutex_lock(&workshop->mutex);
    TAILQ_INSERT_TAIL(&workshop->queue, assignment, link);
    pthread_cond_broadcast(&workshop->changed);
    pthread_mutex_unlock(&workshop->mutex);
    return assignment;
}

bool workshop_is_busy(Workshop *workshop, const Assignment *assignment) {
    pthread_mutex_lock(&workshop->mutex);
    bool busy = workshop->thread_count > 0 && assignment->state != ASSIGNMENT_DONE;
    pthread_mutex_unlock(&workshop->mutex);
    return busy;
}

Profile *workshop_collect(Workshop *workshop, Assignment *assignment) {
    pthread_mutex_lock(&workshop->mutex);
    if (assignment->state == ASSIGNMENT_QUEUED &&
        (workshop->thread_count == 0 || assignment->cancelled)) {
        run_assignment(workshop, assignment);
    }
    while (assignment->state != ASSIGNMENT_DONE) {
        pthread_cond_wait(&workshop->changed, &workshop->mutex);
    }
    pthread_mutex_unlock(&workshop->mutex);
    Profile *result = assignment->result;
    free(assignment);
    return result;
}

void workshop_cancel(Workshop *workshop, Assignment *assignment) {
    assignment->cancelled = true;
    profile_free(workshop_collect(workshop, assignment));
}
