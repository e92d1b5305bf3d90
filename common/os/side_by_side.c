#include "common/os/side_by_side.h"

#include "common/base/clock.h"
#include "common/os/threads.h"

#include <pthread.h>

// Long enough that refilling a core's cache costs little.
static const double TURN_SECONDS = 0.01;

// Tasks that start together, or one after another as cores come free.
typedef struct {
    SideBySideTask work;
    void *context;
    int first_task, threads_each;
    bool takes_turns;

    // Cores go to the tasks in the order in which they asked.
    pthread_mutex_t lock;
    pthread_cond_t freed;
    long requests, grants;
} TaskGroup;

struct CoreTurn {
    TaskGroup *group;
    double start;
};

static void take_core(CoreTurn *turn) {
    TaskGroup *group = turn->group;
    pthread_mutex_lock(&group->lock);
    for (long request = group->requests++; request >= group->grants;) {
        pthread_cond_wait(&group->freed, &group->lock);
    }
    pthread_mutex_unlock(&group->lock);
    turn->start = clock_monotonic();
}

static void free_core(const CoreTurn *turn) {
    TaskGroup *group = turn->group;
    pthread_mutex_lock(&group->lock);
    group->grants++;
    pthread_mutex_unlock(&group->lock);
    pthread_cond_broadcast(&group->freed);
}

void core_turn_offer(CoreTurn *turn) {
    if (turn != NULL && clock_monotonic() - turn->start >= TURN_SECONDS) {
        free_core(turn);
        take_core(turn);
    }
}

static void run_task(void *context, int index, int thread) {
    (void)thread;
    TaskGroup *group = context;
    CoreTurn turn = {.group = group};
    take_core(&turn);
    group->work(group->context, group->first_task + index, group->threads_each,
                group->takes_turns ? &turn : NULL);
    free_core(&turn);
}

static void run_group(TaskGroup *group, int task_count, int thread_count) {
    Threads *threads = threads_create(thread_count);
    threads_run(threads, task_count, run_task, NULL, group);
    threads_destroy(threads);
    group->first_task += task_count;
}

void side_by_side_run(int cores, int task_count, SideBySideTask work, void *context) {
    TaskGroup group = {.work = work,
                       .context = context,
                       .threads_each =
                           0 < task_count && task_count < cores ? cores / task_count : 1,
                       .takes_turns = task_count > cores && task_count % cores != 0,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .freed = PTHREAD_COND_INITIALIZER,
                       .grants = cores};
    if (group.takes_turns) {
        int crowded = cores + task_count % cores;
        run_group(&group, crowded, crowded);
        group.takes_turns = false;
    }
    int rest = task_count - group.first_task;
    run_group(&group, rest, rest < cores ? rest : cores);
}
