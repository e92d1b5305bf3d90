// Runs long, independent tasks of about equal length on a number of cores. Where the cores do not
// divide the tasks, some tasks take turns, so that no core idles while the last ones finish.
#pragma once

// A task's hold on a core.
typedef struct CoreTurn CoreTurn;

// The task may use `threads` cores. It should pass `turn`, which may be NULL, to core_turn_offer
// every now and then.
typedef void (*SideBySideTask)(void *context, int task, int threads, CoreTurn *turn);

// Hands out the tasks in order, and returns when all are done.
void side_by_side_run(int cores, int task_count, SideBySideTask work, void *context);

// Lets a waiting task have the core, if this one has had it for a while, and waits for another.
void core_turn_offer(CoreTurn *turn);
