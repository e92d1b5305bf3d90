#include "cli/train/repeats.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/os/side_by_side.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef struct {
    const RepeatPlan *plan;
    Repeat *repeats;
    int count;
    void **shared_models; // one for each repeat, or NULL if they all use the plan's

    pthread_mutex_t lock;
    int trained;
    atomic_int first_failed; // `count` while none has
    Error *error;
} RepeatRun;

static void train_repeat(RepeatRun *run, int index, void *model, int threads, CoreTurn *turn) {
    const RepeatPlan *plan = run->plan;
    Repeat *repeat = &run->repeats[index];
    Evaluation evaluation = {
        .settings = plan->settings, .seed = repeat->seed, .threads = threads, .turn = turn};
    Error error;
    double start = clock_monotonic();
    bool ok =
        plan->tests
            ? plan->type->train(model, &evaluation, repeat->path, &repeat->assessment, &error)
            : plan->type->evaluate(model, &evaluation, &repeat->assessment.validation, &error);
    repeat->seconds = clock_monotonic() - start;
    pthread_mutex_lock(&run->lock);
    if (ok && plan->tests) {
        log_note("Trained %d of %d in %s.", ++run->trained, run->count,
                 clock_format_duration(repeat->seconds).text);
    } else if (!ok && index < run->first_failed) {
        run->first_failed = index;
        *run->error = error;
    }
    pthread_mutex_unlock(&run->lock);
}

static void train_shared(void *context, int index, int threads, CoreTurn *turn) {
    RepeatRun *run = context;
    if (index < run->first_failed) {
        train_repeat(run, index, run->shared_models[index], threads, turn);
    }
    run->plan->type->close(run->shared_models[index]);
}

static void **share_model(const RepeatPlan *plan, int count) {
    bool pays = plan->type->share != NULL && plan->threads > 1 && count > 1;
    void *first = pays ? plan->type->share(plan->model, plan->settings) : NULL;
    if (first == NULL) {
        return NULL;
    }
    void **models = memory_new(count, sizeof *models);
    for (int r = 0; r < count; r++) {
        models[r] = r == 0 ? first : plan->type->share(plan->model, plan->settings);
    }
    return models;
}

bool repeats_run(const RepeatPlan *plan, Repeat *repeats, int count, Error *error) {
    RepeatRun run = {.plan = plan,
                     .repeats = repeats,
                     .count = count,
                     .shared_models = share_model(plan, count),
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .first_failed = count,
                     .error = error};
    if (run.shared_models != NULL) {
        side_by_side_run(plan->threads, count, train_shared, &run);
    } else {
        for (int r = 0; r < run.first_failed; r++) {
            train_repeat(&run, r, plan->model, plan->threads, NULL);
        }
    }
    free(run.shared_models);
    return run.first_failed == count;
}
