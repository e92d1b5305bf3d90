#include "common/os/threads.h"

#include "common/base/clock.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/queue.h>

// Waking a sleeping thread takes as long as a small task, so a waiting one polls for this long
// first. It yields meanwhile, in case the thread that it waits for needs its core.
static const double POLL_SECONDS = 500e-6;

typedef struct {
    Threads *threads;
    int number;
    pthread_t handle;
} PoolThread;

struct ThreadJob {
    ThreadTask work;
    void *context;
    enum { JOB_QUEUED, JOB_RUNNING, JOB_DONE } state; // guarded by the pool's lock, as the queue is
    TAILQ_ENTRY(ThreadJob) link;
};

// Tasks are counted over the pool's whole life, so that a thread that wakes late cannot mistake
// one call's tasks for another's.
struct Threads {
    int count;
    PoolThread *members; // the caller has the first place
    pthread_mutex_t lock;
    pthread_cond_t advanced;
    atomic_long posted, claimed, finished;
    atomic_long wakeups; // advances whenever there is something new to do
    TAILQ_HEAD(, ThreadJob) queue;
    atomic_int queued;
    atomic_bool closing;
    bool *awaits_commit; // for each place in the window

    // The current call. Valid for a thread that holds one of its tasks.
    long first;
    ThreadTask work, commit;
    void *context;
};

static void await(Threads *threads, atomic_long *counter, long target) {
    double start = clock_monotonic();
    while (*counter < target && clock_monotonic() - start < POLL_SECONDS) {
        sched_yield();
    }
    if (*counter >= target) {
        return;
    }
    pthread_mutex_lock(&threads->lock);
    while (*counter < target) {
        pthread_cond_wait(&threads->advanced, &threads->lock);
    }
    pthread_mutex_unlock(&threads->lock);
}

static void advance(Threads *threads, atomic_long *counter, long amount) {
    pthread_mutex_lock(&threads->lock);
    *counter += amount;
    pthread_mutex_unlock(&threads->lock);
    pthread_cond_broadcast(&threads->advanced);
}

// Whoever finishes the oldest task commits it, and those that were waiting for it. Other threads
// go on to new tasks, so a slow core does not set the pace.
static void finish_in_order(Threads *threads, long ticket, int thread) {
    int window = threads_window(threads);
    pthread_mutex_lock(&threads->lock);
    threads->awaits_commit[ticket % window] = true;
    for (; ticket == threads->finished && threads->awaits_commit[ticket % window]; ticket++) {
        pthread_mutex_unlock(&threads->lock);
        threads->commit(threads->context, (int)(ticket - threads->first), thread);
        pthread_mutex_lock(&threads->lock);
        threads->awaits_commit[ticket % window] = false;
        threads->finished++;
        pthread_cond_broadcast(&threads->advanced);
    }
    pthread_mutex_unlock(&threads->lock);
}

static void take_tasks(Threads *threads, int thread) {
    long ticket = threads->claimed;
    while (ticket < threads->posted && !threads->closing) {
        if (!atomic_compare_exchange_weak(&threads->claimed, &ticket, ticket + 1)) {
            continue;
        }
        int task = (int)(ticket - threads->first);
        if (threads->commit) {
            await(threads, &threads->finished, ticket + 1 - threads_window(threads));
            threads->work(threads->context, task, thread);
            finish_in_order(threads, ticket, thread);
        } else {
            threads->work(threads->context, task, thread);
            advance(threads, &threads->finished, 1);
        }
        ticket = threads->claimed;
    }
}

static void take_jobs(Threads *threads, int thread) {
    while (threads->queued > 0) {
        pthread_mutex_lock(&threads->lock);
        ThreadJob *job = TAILQ_FIRST(&threads->queue);
        if (job) {
            TAILQ_REMOVE(&threads->queue, job, link);
            threads->queued--;
            job->state = JOB_RUNNING;
            pthread_mutex_unlock(&threads->lock);
            job->work(job->context, 0, thread);
            pthread_mutex_lock(&threads->lock);
            job->state = JOB_DONE;
            pthread_cond_broadcast(&threads->advanced);
        }
        pthread_mutex_unlock(&threads->lock);
    }
}

static void *serve(void *argument) {
    const PoolThread *member = argument;
    Threads *threads = member->threads;
    for (long seen = 0; !threads->closing;) {
        await(threads, &threads->wakeups, seen + 1);
        seen = threads->wakeups;
        take_tasks(threads, member->number);
        take_jobs(threads, member->number);
    }
    return NULL;
}

Threads *threads_create(int count) {
    Threads *threads = memory_new(1, sizeof *threads);
    threads->members = memory_new(count > 1 ? count : 1, sizeof *threads->members);
    pthread_mutex_init(&threads->lock, NULL);
    pthread_cond_init(&threads->advanced, NULL);
    TAILQ_INIT(&threads->queue);
    for (threads->count = 1; threads->count < count; threads->count++) {
        PoolThread *member = &threads->members[threads->count];
        *member = (PoolThread){.threads = threads, .number = threads->count};
        if (pthread_create(&member->handle, NULL, serve, member) != 0) {
            break;
        }
    }
    threads->awaits_commit = memory_new(threads_window(threads), sizeof(bool));
    return threads;
}

void threads_destroy(Threads *threads) {
    if (!threads) {
        return;
    }
    threads->closing = true;
    advance(threads, &threads->wakeups, 1);
    for (int i = 1; i < threads->count; i++) {
        pthread_join(threads->members[i].handle, NULL);
    }
    pthread_cond_destroy(&threads->advanced);
    pthread_mutex_destroy(&threads->lock);
    free(threads->awaits_commit);
    free(threads->members);
    free(threads);
}

int threads_count(const Threads *threads) {
    return threads->count;
}

int threads_window(const Threads *threads) {
    return 2 * threads->count - 1;
}

void threads_run(Threads *threads, int task_count, ThreadTask work, ThreadTask commit,
                 void *context) {
    if (threads->count == 1 || task_count == 1) {
        for (int task = 0; task < task_count; task++) {
            work(context, task, 0);
            if (commit) {
                commit(context, task, 0);
            }
        }
        return;
    }
    threads->first = threads->posted;
    threads->work = work;
    threads->commit = commit;
    threads->context = context;
    threads->posted += task_count;
    advance(threads, &threads->wakeups, 1);
    take_tasks(threads, 0);
    await(threads, &threads->finished, threads->first + task_count);
}

ThreadJob *threads_submit(Threads *threads, ThreadTask work, void *context) {
    ThreadJob *job = memory_new(1, sizeof *job);
    *job = (ThreadJob){.work = work, .context = context};
    pthread_mutex_lock(&threads->lock);
    TAILQ_INSERT_TAIL(&threads->queue, job, link);
    threads->queued++;
    pthread_mutex_unlock(&threads->lock);
    advance(threads, &threads->wakeups, 1);
    return job;
}

bool threads_is_busy(Threads *threads, const ThreadJob *job) {
    pthread_mutex_lock(&threads->lock);
    bool busy = threads->count > 1 && job->state != JOB_DONE;
    pthread_mutex_unlock(&threads->lock);
    return busy;
}

void threads_wait(Threads *threads, ThreadJob *job, bool withdraw) {
    pthread_mutex_lock(&threads->lock);
    bool taken_back = job->state == JOB_QUEUED && (withdraw || threads->count == 1);
    if (taken_back) {
        TAILQ_REMOVE(&threads->queue, job, link);
        threads->queued--;
    }
    while (!taken_back && job->state != JOB_DONE) {
        pthread_cond_wait(&threads->advanced, &threads->lock);
    }
    pthread_mutex_unlock(&threads->lock);
    if (taken_back && !withdraw) {
        job->work(job->context, 0, 0);
    }
    free(job);
}

int threads_available(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

int threads_for_task(int cores, int task_count, int task) {
    int last_few = cores > 1 ? task_count % cores : 0;
    return last_few == 0 || task < task_count - last_few ? 1 : cores / last_few;
}
