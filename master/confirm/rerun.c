#include "master/confirm/rerun.h"

#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/experiment/trial_folder.h"
#include "common/os/signals.h"
#include "master/study/result_check.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_LOSSES = 3 };

static const double PATIENCE_WITHOUT_WORKERS = 120;
static const double POLL_SECONDS = 0.25;

typedef struct {
    RerunSession *session;
    Rerun *reruns;
    int count, running, unfinished;
} RerunRound;

static void record(const RerunSession *session, const Rerun *rerun, TrialState state,
                   const char *reason, const Metrics *metrics) {
    int number = trial_confirmation_number(rerun->trial, rerun->repeat);
    store_trial_confirmed(session->store, rerun->trial, rerun->repeat,
                          trial_seed(session->experiment->seed, number), state, metrics, reason);
}

static void submit(RerunRound *round, Rerun *rerun, int worker) {
    RerunSession *session = round->session;
    char *root = trial_folder_root(session->store_path);
    char *folder = text_format("%s/confirmations/%d-%d", root, rerun->trial, rerun->repeat);
    double spent = experiment_resumes(session->experiment) ? rerun->result->spent_seconds : 0;
    TrialRequest request = {.trial = trial_confirmation_number(rerun->trial, rerun->repeat),
                            .parameters = rerun->parameters,
                            // A built-in model would only leave a checkpoint there.
                            .folder = session->experiment->type->command ? folder : NULL,
                            .earlier = {.count = spent > 0, .seconds = spent}};
    session->pool->submit(session->pool, worker, &request);
    session->is_free[worker] = false;
    rerun->worker = worker;
    round->running++;
    free(folder);
    free(root);
}

static void submit_waiting(RerunRound *round) {
    int worker = 0;
    for (Rerun *rerun = round->reruns; rerun < round->reruns + round->count; rerun++) {
        if (rerun->worker >= 0 || rerun->result->state != REPEAT_MISSING) {
            continue;
        }
        while (worker < round->session->pool->worker_count && !round->session->is_free[worker]) {
            worker++;
        }
        if (worker < round->session->pool->worker_count) {
            submit(round, rerun, worker);
        }
    }
}

// NULL if the worker had none.
static Rerun *release(RerunRound *round, int worker) {
    for (Rerun *rerun = round->reruns; rerun < round->reruns + round->count; rerun++) {
        if (rerun->worker == worker) {
            rerun->worker = -1;
            round->running--;
            return rerun;
        }
    }
    return NULL;
}

static void fail(RerunRound *round, const Rerun *rerun, const char *reason,
                 const PoolEvent *event) {
    log_warning("trial %d failed on repeat %d: %s", rerun->trial, rerun->repeat, reason);
    Error *described = &round->session->last_failure;
    result_describe_failure(rerun->trial, reason, event->log, described);
    record(round->session, rerun, TRIAL_FAILED, described->message, &event->metrics);
    *rerun->result = (SeedRun){.state = REPEAT_FAILED};
    round->unfinished--;
}

static bool has_pruned_itself(const PoolEvent *event) {
    cJSON *notes = event->notes ? json_restore(event->notes) : NULL;
    bool pruned = cJSON_IsTrue(json_get(notes, "pruned"));
    cJSON_Delete(notes);
    return pruned;
}

// A function that was edited may ask for more than it did in the search.
static void warn_of_new_parameter(RerunSession *session, const Rerun *rerun,
                                  const PoolEvent *event) {
    cJSON *notes = event->notes ? json_restore(event->notes) : NULL;
    const cJSON *suggestions = json_get(notes, "suggested"), *asked;
    cJSON_ArrayForEach(asked, suggestions) {
        if (!session->warned_of_parameter && !json_get(rerun->parameters, asked->string)) {
            log_warning("the function asks for \"%s\", which trial %d did not have, so each repeat "
                        "draws it at random. Has the function changed since that trial?",
                        asked->string, rerun->trial);
            session->warned_of_parameter = true;
        }
    }
    cJSON_Delete(notes);
}

static void take_result(RerunRound *round, Rerun *rerun, const PoolEvent *event) {
    const Goals *goals = &round->session->experiment->goals;
    Error reason;
    warn_of_new_parameter(round->session, rerun, event);
    if (event->interrupted) {
        rerun->result->spent_seconds = metrics_get(&event->metrics, "seconds");
        record(round->session, rerun, TRIAL_INTERRUPTED, NULL, &event->metrics);
        if (!round->session->stopped && ++rerun->losses == MAX_LOSSES) {
            fail(round, rerun, "it was interrupted again and again", event);
        }
    } else if (has_pruned_itself(event)) {
        fail(round, rerun, "it pruned itself", event);
    } else if (event->failure || !result_is_complete(goals, &event->metrics, &reason)) {
        fail(round, rerun, event->failure ? event->failure : reason.message, event);
    } else {
        *rerun->result = (SeedRun){.state = REPEAT_COMPLETE};
        goals_outcomes(goals, &event->metrics, rerun->result->outcomes);
        record(round->session, rerun, TRIAL_COMPLETE, NULL, &event->metrics);
        round->unfinished--;
    }
}

static void take_event(RerunRound *round, const PoolEvent *event) {
    if (event->type == POOL_STEP) {
        return;
    }
    RerunSession *session = round->session;
    session->joined += (event->type == POOL_JOINED) - (event->type == POOL_LOST);
    session->is_free[event->worker] = event->type != POOL_LOST;
    Rerun *rerun = release(round, event->worker);
    if (rerun && event->type == POOL_RESULT) {
        take_result(round, rerun, event);
    } else if (rerun && !session->stopped && ++rerun->losses == MAX_LOSSES) {
        fail(round, rerun, "its worker was lost again and again", event);
    }
}

// Returns when to give up on those that are running.
static double interrupt_all(RerunRound *round, double grace) {
    Pool *pool = round->session->pool;
    for (Rerun *rerun = round->reruns; rerun < round->reruns + round->count; rerun++) {
        if (rerun->worker >= 0) {
            pool->interrupt(pool, rerun->worker, grace);
        }
    }
    return clock_monotonic() + grace + 1;
}

bool rerun_all(RerunSession *session, Rerun *reruns, int count, Error *error) {
    RerunRound round = {.session = session, .reruns = reruns, .count = count, .unfinished = count};
    double grace = session->experiment->search.grace;
    double deadline = INFINITY, last_with_workers = clock_monotonic();
    while (round.unfinished > 0 && clock_monotonic() < deadline) {
        double now = clock_monotonic();
        bool must_end = signals_request() == REQUEST_STOP || now > session->allocation_end - grace;
        session->stopped = must_end || signals_request() == REQUEST_DRAIN;
        if (must_end && isinf(deadline)) {
            deadline = interrupt_all(&round, grace);
        }
        if (!session->stopped) {
            submit_waiting(&round);
        } else if (round.running == 0) {
            break;
        }
        last_with_workers = session->joined > 0 ? now : last_with_workers;
        if (now - last_with_workers > PATIENCE_WITHOUT_WORKERS) {
            return error_fail(error, "no worker is left");
        }
        PoolEvent event = {0};
        if (session->pool->wait(session->pool, POLL_SECONDS, &event)) {
            take_event(&round, &event);
        }
        if (store_commit_delay(session->store) <= 0 &&
            !store_commit_in_background(session->store, error)) {
            return false;
        }
    }
    session->stopped = round.unfinished > 0;
    return true;
}
