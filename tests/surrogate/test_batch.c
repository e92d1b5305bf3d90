// Proposals for a long queue of workers, which come from several fits on several threads.
#include "surrogate/gp/posterior.h"
#include "surrogate/point.h"
#include "tests/surrogate/trials.h"

#include <dirent.h>
#include <math.h>

#define UNIT "{'type': 'float', 'low': 0, 'high': 1}"
#define CUBE "'space': {'a': " UNIT ", 'b': " UNIT ", 'c': " UNIT "}"
#define EXPERIMENT "{" CUBE ", 'objectives': {'value': 'minimize'}}"

// The first trials end at once, so that there is something to model.
enum { FIRST_TRIALS = 10, WORKERS = 150, TRIALS = 450, WAITING = 200, STEPS = 10 };

static TrialState bowl(const double *x, double *outcomes) {
    outcomes[0] = pow(x[0] - 0.3, 2) + pow(x[1] - 0.8, 2) + pow(x[2] - x[0], 2);
    return TRIAL_COMPLETE;
}

static int count_threads(void) {
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    while (readdir(tasks) != NULL) {
        count++;
    }
    closedir(tasks);
    return count;
}

// Running trials are halfway along their curves, so that the threads share forecasts.
static void record_steps(History *history, int position, int first, int last) {
    double value;
    bowl(history->trials[position].config, &value);
    for (int step = first; step <= last; step++) {
        history_record(history, position, 0, step, value + 1.0 / step - 1.0 / STEPS);
    }
}

static Trials search(SurrogateKind kind, int threads, int waiting, int count) {
    Trials trials = trials_make(kind, EXPERIMENT, bowl);
    History *history = &trials.history;
    history->prunes_by_forecast = true;
    sampler_allow_threads(trials.sampler, threads);
    while (history->count < count) {
        assert_true(trials_start(&trials, waiting));
        record_steps(history, history->count - 1, 1, STEPS / 2);
        if (history->pending_count == WORKERS || history->count <= FIRST_TRIALS) {
            record_steps(history, history->finished_count, STEPS / 2 + 1, STEPS);
            trials_finish(&trials);
        }
    }
    return trials;
}

TEST(proposals_do_not_depend_on_the_threads_and_keep_apart) {
    for (SurrogateKind kind = SURROGATE_GP; kind <= SURROGATE_FOREST; kind++) {
        Trials alone = search(kind, 1, WAITING, TRIALS), shared = search(kind, 3, WAITING, TRIALS);
        const Space *space = &alone.experiment->space;
        int crowded = 0;
        for (int position = 0; position < TRIALS; position++) {
            const double *config = shared.history.trials[position].config;
            assert_true(space_equal(space, alone.history.trials[position].config, config));
            for (int other = (int)fmax(position - WORKERS + 1, FIRST_TRIALS); other < position;
                 other++) {
                crowded += point_distance(space, config, shared.history.trials[other].config,
                                          (double[]){1, 1, 1}) < 0.005;
            }
        }
        assert_int_equal(crowded, 0);
        assert_true(trials_best(&shared, 0) < 2e-3);
        trials_free(&alone);
        trials_free(&shared);
    }
}

static int threads_started(int allowed, int waiting) {
    int before = count_threads();
    Trials trials = search(SURROGATE_GP, allowed, waiting, FIRST_TRIALS + 2);
    int started = count_threads() - before;
    trials_free(&trials);
    return started;
}

TEST(threads_start_only_where_they_are_allowed_and_needed) {
    assert_int_equal(threads_started(1, WAITING), 0);
    assert_int_equal(threads_started(3, 100), 0);
    // A sanitizer starts one of its own with the first.
    assert_true(!posterior_allows_threads() || threads_started(3, WAITING) >= 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_start_only_where_they_are_allowed_and_needed),
        cmocka_unit_test(proposals_do_not_depend_on_the_threads_and_keep_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
