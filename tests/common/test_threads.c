#include "common/base/clock.h"
#include "common/os/side_by_side.h"
#include "common/os/threads.h"
#include "tests/support/testing.h"

#include <stdatomic.h>
#include <unistd.h>

enum { MAX_TASKS = 40, TEAM = 4 };

typedef struct {
    int window;
    int runs[MAX_TASKS];
    int results[2 * TEAM];
    int committed;
    int faults;
    atomic_int arrived;
} TaskRecord;

static void note_work(void *context, int task, int thread) {
    TaskRecord *record = context;
    record->runs[task] += thread >= 0 && thread < TEAM;
}

static void leave_result(void *context, int task, int thread) {
    TaskRecord *record = context;
    note_work(context, task, thread);
    record->results[task % record->window] = task;
    // A slow task, which the others would overtake by more than the window if they could.
    if (task == MAX_TASKS / 2) {
        clock_sleep(0.002);
    }
}

static void take_result(void *context, int task, int thread) {
    (void)thread;
    TaskRecord *record = context;
    record->faults += task != record->committed++ || record->results[task % record->window] != task;
}

TEST(each_task_runs_once_and_commits_in_order) {
    for (int count = 1; count <= TEAM; count++) {
        Threads *threads = threads_create(count);
        for (int round = 0; round < 2 * MAX_TASKS; round++) {
            TaskRecord record = {.window = threads_window(threads)};
            int tasks = round / 2;
            threads_run(threads, tasks, round % 2 ? leave_result : note_work,
                        round % 2 ? take_result : NULL, &record);
            for (int task = 0; task < MAX_TASKS; task++) {
                assert_int_equal(record.runs[task], task < tasks);
            }
            assert_int_equal(record.committed, round % 2 ? tasks : 0);
            assert_int_equal(record.faults, 0);
        }
        threads_destroy(threads);
    }
}

// Returns only when every thread of the team is in it.
static void meet(void *context, int task, int thread) {
    TaskRecord *record = context;
    leave_result(context, task, thread);
    record->arrived++;
    while (record->arrived < TEAM) {
        clock_sleep(0.001);
    }
}

TEST(sleeping_threads_wake_and_work_at_once) {
    Threads *threads = threads_create(TEAM);
    assert_int_equal(threads_count(threads), TEAM);
    clock_sleep(0.02);
    TaskRecord record = {.window = threads_window(threads)};
    threads_run(threads, TEAM, meet, take_result, &record);
    assert_int_equal(record.committed, TEAM);
    assert_int_equal(record.faults, 0);
    threads_destroy(threads);
}

static void count_run(void *context, int task, int thread) {
    (void)task;
    (void)thread;
    ++*(int *)context;
}

TEST(each_background_job_runs_once_unless_it_is_withdrawn_first) {
    for (int count = 1; count <= TEAM; count++) {
        Threads *threads = threads_create(count);
        int runs[MAX_TASKS] = {0};
        ThreadJob *jobs[MAX_TASKS];
        for (int i = 0; i < MAX_TASKS; i++) {
            jobs[i] = threads_submit(threads, count_run, &runs[i]);
        }
        for (int i = MAX_TASKS - 1; i >= 0; i--) {
            bool withdraw = i % 2;
            threads_wait(threads, jobs[i], withdraw);
            assert_in_range(runs[i], !withdraw, !withdraw || count > 1);
        }
        threads_destroy(threads);
    }
}

TEST(tasks_side_by_side_share_the_cores_that_are_left_over) {
    assert_int_equal(threads_for_task(8, 1, 0), 8);
    assert_int_equal(threads_for_task(8, 3, 2), 2);
    assert_int_equal(threads_for_task(2, 4, 3), 1);
    assert_int_equal(threads_for_task(2, 3, 1), 1);
    assert_int_equal(threads_for_task(2, 3, 2), 2);
    assert_int_equal(threads_for_task(0, 3, 2), 1);
}

typedef struct {
    int cores, first_group;
    atomic_int cores_in_use, started, runs[9];
    atomic_bool overbooked;
} CoreUse;

// A task that takes turns cannot end before its whole group has had a core.
static void use_cores(void *context, int task, int threads, CoreTurn *turn) {
    CoreUse *use = context;
    use->runs[task]++;
    use->started++;
    do {
        if (atomic_fetch_add(&use->cores_in_use, threads) + threads > use->cores) {
            use->overbooked = true;
        }
        usleep(1000);
        use->cores_in_use -= threads;
        core_turn_offer(turn);
    } while (use->started < use->first_group);
}

TEST(tasks_take_turns_on_no_more_cores_than_they_are_given) {
    static const int cases[][3] = {{1, 3, 1}, {2, 3, 3}, {2, 4, 2},
                                   {3, 8, 5}, {8, 3, 3}, {2, 0, 0}};
    for (int c = 0; c < COUNT_OF(cases); c++) {
        CoreUse use = {.cores = cases[c][0], .first_group = cases[c][2]};
        side_by_side_run(use.cores, cases[c][1], use_cores, &use);
        assert_true(!use.overbooked);
        for (int task = 0; task < COUNT_OF(use.runs); task++) {
            assert_int_equal(use.runs[task], task < cases[c][1]);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_task_runs_once_and_commits_in_order),
        cmocka_unit_test(sleeping_threads_wake_and_work_at_once),
        cmocka_unit_test(each_background_job_runs_once_unless_it_is_withdrawn_first),
        cmocka_unit_test(tasks_side_by_side_share_the_cores_that_are_left_over),
        cmocka_unit_test(tasks_take_turns_on_no_more_cores_than_they_are_given),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
