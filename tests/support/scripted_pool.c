#include "tests/support/scripted_pool.h"

#include "common/base/clock.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    Scene scene;
    double started, ends;
    int steps_reported;
    bool has_joined, is_busy;
} Actor;

typedef struct {
    Pool pool;
    Script *script;
    void *context;
    Actor *actors;
    double *due; // each worker's next event
    double time;
    bool charge_master;
    double returned;     // on the real clock: when the caller last got control
    double busy_seconds; // of the attempts that have ended
} ScriptedPool;

static double scripted_now(Pool *pool) {
    ScriptedPool *scripted = (ScriptedPool *)pool;
    if (scripted->charge_master) {
        double real_time = clock_monotonic();
        scripted->time += real_time - scripted->returned;
        scripted->returned = real_time;
    }
    return scripted->time;
}

static void schedule(ScriptedPool *scripted, int worker) {
    const Actor *actor = &scripted->actors[worker];
    const Scene *scene = &actor->scene;
    scripted->due[worker] = actor->ends;
    if (actor->steps_reported < scene->steps) {
        double share = (actor->steps_reported + 1.0) / scene->steps;
        scripted->due[worker] = actor->started + share * scene->seconds;
    }
}

static void scripted_submit(Pool *pool, int worker, int trial, const cJSON *parameters) {
    ScriptedPool *scripted = (ScriptedPool *)pool;
    Actor *actor = &scripted->actors[worker];
    if (actor->is_busy || !actor->has_joined) {
        abort();
    }
    *actor = (Actor){.started = scripted_now(pool), .has_joined = true, .is_busy = true};
    actor->scene.worker = worker;
    scripted->script(scripted->context, trial, parameters, &actor->scene);
    actor->ends = actor->started + actor->scene.seconds;
    schedule(scripted, worker);
    scripted->returned = clock_monotonic();
}

static void scripted_cancel(Pool *pool, int worker) {
    ScriptedPool *scripted = (ScriptedPool *)pool;
    Actor *actor = &scripted->actors[worker];
    actor->ends = fmin(actor->ends, scripted_now(pool));
    actor->steps_reported = actor->scene.steps;
    actor->scene.failure = "cancelled";
    schedule(scripted, worker);
}

static void play(ScriptedPool *scripted, int worker, PoolEvent *event) {
    Actor *actor = &scripted->actors[worker];
    *event = (PoolEvent){.worker = worker, .host = "scripted", .metrics = actor->scene.metrics};
    metrics_set(&event->metrics, "seconds", scripted->due[worker] - actor->started);
    scripted->due[worker] = INFINITY;
    if (!actor->has_joined) {
        actor->has_joined = true;
        event->type = POOL_JOINED;
    } else if (actor->steps_reported < actor->scene.steps) {
        event->type = POOL_STEP;
        event->step = ++actor->steps_reported;
        schedule(scripted, worker);
    } else {
        event->type = actor->scene.loses_worker ? POOL_LOST : POOL_RESULT;
        event->failure = actor->scene.loses_worker ? "is gone" : actor->scene.failure;
        actor->is_busy = false;
        actor->has_joined = !actor->scene.loses_worker;
        scripted->busy_seconds += actor->ends - actor->started;
    }
}

static bool scripted_wait(Pool *pool, double seconds, PoolEvent *event) {
    ScriptedPool *scripted = (ScriptedPool *)pool;
    // Short real waits, such as for the store's next commit, would take for ever in virtual time.
    double until = scripted_now(pool) + (seconds > 0 ? fmax(seconds, 0.1) : 0);
    int first = 0;
    for (int worker = 1; worker < pool->worker_count; worker++) {
        first = scripted->due[worker] < scripted->due[first] ? worker : first;
    }
    bool happens = scripted->due[first] <= until;
    scripted->time = fmax(scripted->time, fmin(scripted->due[first], until));
    if (happens) {
        play(scripted, first, event);
    }
    scripted->returned = clock_monotonic();
    return happens;
}

static void scripted_close(Pool *pool) {
    ScriptedPool *scripted = (ScriptedPool *)pool;
    free(scripted->due);
    free(scripted->actors);
    free(scripted);
}

Pool *scripted_pool_create(int worker_count, Script *script, void *context, bool charge_master) {
    ScriptedPool *scripted = memory_new(1, sizeof *scripted);
    *scripted = (ScriptedPool){
        .pool = {worker_count, scripted_now, scripted_submit, scripted_cancel, scripted_wait,
                 scripted_close},
        .script = script,
        .context = context,
        .actors = memory_new(worker_count, sizeof(Actor)),
        .due = memory_new(worker_count, sizeof(double)),
        .charge_master = charge_master,
        .returned = clock_monotonic(),
    };
    return &scripted->pool;
}

double scripted_pool_busy_seconds(Pool *pool) {
    const ScriptedPool *scripted = (ScriptedPool *)pool;
    double seconds = scripted->busy_seconds;
    for (int worker = 0; worker < pool->worker_count; worker++) {
        const Actor *actor = &scripted->actors[worker];
        seconds += actor->is_busy ? fmin(actor->ends, scripted->time) - actor->started : 0;
    }
    return seconds;
}
