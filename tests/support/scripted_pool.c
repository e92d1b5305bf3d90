#include "tests/support/scripted_pool.h"

#include "common/base/clock.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    ScriptedAttempt attempt;
    double started, ends;
    int steps_reported;
    bool has_joined, is_busy, is_interrupted;
} ScriptedWorker;

typedef struct {
    Pool pool;
    AttemptScript *script;
    void *context;
    ScriptedWorker *workers;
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
    const ScriptedWorker *state = &scripted->workers[worker];
    const ScriptedAttempt *attempt = &state->attempt;
    scripted->due[worker] = state->ends;
    if (state->steps_reported < attempt->steps) {
        double share = (state->steps_reported + 1.0) / attempt->steps;
        scripted->due[worker] = state->started + share * attempt->seconds;
    }
}

static void scripted_submit(Pool *pool, int worker, const TrialRequest *request) {
    ScriptedPool *scripted = (ScriptedPool *)pool;
    ScriptedWorker *state = &scripted->workers[worker];
    if (state->is_busy || !state->has_joined) {
        abort();
    }
    *state = (ScriptedWorker){.started = scripted_now(pool), .has_joined = true, .is_busy = true};
    state->attempt.worker = worker;
    scripted->script(scripted->context, request->trial, request->parameters, &state->attempt);
    state->ends = state->started + state->attempt.seconds;
    schedule(scripted, worker);
    scripted->returned = clock_monotonic();
}

static void scripted_cancel(Pool *pool, int worker) {
    ScriptedPool *scripted = (ScriptedPool *)pool;
    ScriptedWorker *state = &scripted->workers[worker];
    state->ends = fmin(state->ends, scripted_now(pool));
    state->steps_reported = state->attempt.steps;
    state->attempt.failure = "cancelled";
    schedule(scripted, worker);
}

// A scripted trial saves at once.
static void scripted_interrupt(Pool *pool, int worker, double grace) {
    (void)grace;
    ScriptedWorker *state = &((ScriptedPool *)pool)->workers[worker];
    if (state->is_busy && state->ends > scripted_now(pool)) {
        scripted_cancel(pool, worker);
        state->attempt.failure = NULL;
        state->is_interrupted = true;
    }
}

static void next_event(ScriptedPool *scripted, int worker, PoolEvent *event) {
    ScriptedWorker *state = &scripted->workers[worker];
    *event = (PoolEvent){.worker = worker, .host = "scripted", .metrics = state->attempt.metrics};
    metrics_set(&event->metrics, "seconds", scripted->due[worker] - state->started);
    scripted->due[worker] = INFINITY;
    if (!state->has_joined) {
        state->has_joined = true;
        event->type = POOL_JOINED;
    } else if (state->steps_reported < state->attempt.steps) {
        event->type = POOL_STEP;
        event->step = ++state->steps_reported;
        schedule(scripted, worker);
    } else {
        event->type = state->attempt.loses_worker ? POOL_LOST : POOL_RESULT;
        event->failure = state->attempt.loses_worker ? "is gone" : state->attempt.failure;
        event->interrupted = state->is_interrupted;
        state->is_busy = false;
        state->has_joined = !state->attempt.loses_worker;
        scripted->busy_seconds += state->ends - state->started;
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
        next_event(scripted, first, event);
    }
    scripted->returned = clock_monotonic();
    return happens;
}

static void scripted_close(Pool *pool) {
    ScriptedPool *scripted = (ScriptedPool *)pool;
    free(scripted->due);
    free(scripted->workers);
    free(scripted);
}

Pool *scripted_pool_create(int worker_count, AttemptScript *script, void *context,
                           bool charge_master) {
    ScriptedPool *scripted = memory_new(1, sizeof *scripted);
    *scripted = (ScriptedPool){
        .pool = {worker_count, scripted_now, scripted_submit, scripted_cancel, scripted_interrupt,
                 scripted_wait, scripted_close},
        .script = script,
        .context = context,
        .workers = memory_new(worker_count, sizeof(ScriptedWorker)),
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
        const ScriptedWorker *state = &scripted->workers[worker];
        seconds += state->is_busy ? fmin(state->ends, scripted->time) - state->started : 0;
    }
    return seconds;
}
