// The thread pool. It shares out numbered tasks, of which the calling thread takes its part, and
// runs jobs in the background. One thread calls these functions.
#pragma once

#include "common/base/memory.h"

#include <stdbool.h>

typedef struct Threads Threads;

// `thread` counts from 0 and tells which scratch memory the task may use.
typedef void (*ThreadTask)(void *context, int task, int thread);

// The cores that this process may run on.
int threads_available(void);

// For tasks of about equal length that run side by side and can use threads of their own: how many
// of `cores` one gets. That is one while there are tasks for every core, and the last few share
// all.
int threads_for_task(int cores, int task_count, int task);

// Starts count - 1 threads, or as many as the system allows. They sleep while there is no work.
ALLOCATES Threads *threads_create(int count);
void threads_destroy(Threads *threads);
int threads_count(const Threads *threads);

// The most tasks that are ever started but not committed. So `work` can leave its result for
// `commit` in place number task % window.
int threads_window(const Threads *threads);

// Calls `work` for every task below `task_count`, and returns when all are done. `commit`, unless
// NULL, follows each `work` on some thread, one at a time in the order of the tasks, so that what
// it sums does not depend on the number of threads.
void threads_run(Threads *threads, int task_count, ThreadTask work, ThreadTask commit,
                 void *context);

typedef struct ThreadJob ThreadJob;

// Queues a call of `work`, as task 0, for the pool's other threads: first come, first served. In a
// pool of one, it runs in threads_wait. Wait for every job before destroying the pool.
ALLOCATES ThreadJob *threads_submit(Threads *threads, ThreadTask work, void *context);
// Whether threads_wait would have to wait for another thread.
bool threads_is_busy(Threads *threads, const ThreadJob *job);
// Returns when the job is done, and frees it. With `withdraw`, one that has not started never does.
void threads_wait(Threads *threads, ThreadJob *job, bool withdraw);
