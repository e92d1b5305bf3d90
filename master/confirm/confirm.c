#include "master/confirm/confirm.h"

#include "common/base/json.h"
#include "common/base/log.h"
#include "master/confirm/contest_print.h"
#include "master/confirm/rerun.h"
#include "master/confirm/stored_contest.h"
#include "master/pool/process_pool.h"
#include "master/search.h"

#include <stdlib.h>

static const double WAIT_FOR_READERS = 10;

// Both contests list the same trials in the same order, until `contest` is ranked.
typedef struct {
    const ConfirmRequest *request;
    Contest stored;  // all that earlier starts have run
    Contest contest; // as far as this start has got, so that its decisions do not depend on those
    cJSON *parameters;
    RerunSession session;
} Confirmation;

static bool add_contender(Confirmation *confirmation, Results *results, int trial, Error *error) {
    const Contender *stored = stored_contest_add(&confirmation->stored, results, trial, error);
    StoredTrial searched;
    if (!stored || !results_trial(results, trial, &searched, error)) {
        return false;
    }
    Contender *contender = contest_add(&confirmation->contest, trial);
    for (int i = 0; i < GOALS_MAX_OBJECTIVES; i++) {
        contender->searched[i] = stored->searched[i];
    }
    cJSON_AddItemToArray(confirmation->parameters, cJSON_Duplicate(searched.parameters, true));
    stored_trial_free(&searched);
    return true;
}

static bool check_same_task(Results *results, const Experiment *experiment, const DataSummary *data,
                            Error *error) {
    const Experiment *searched = results_experiment(results);
    return results_check_comparable(results, experiment, data, error) &&
           ((searched->seed == experiment->seed &&
             goals_equal(&searched->goals, &experiment->goals)) ||
            error_usage(error,
                        "the search in %s had another seed, objectives or constraints; resume it "
                        "with these first",
                        results_path(results)));
}

static bool read_contenders(Confirmation *confirmation, const DataSummary *data, Error *error) {
    const ConfirmRequest *request = confirmation->request;
    Results *results = results_open(request->store_path, error);
    bool ok = results && check_same_task(results, request->experiment, data, error);
    int *trials = memory_new(request->top, sizeof(int));
    trials[0] = request->trial;
    int count = !ok              ? 0
                : request->trial ? 1
                                 : stored_contest_choose(results, trials, request->top, error);
    for (int i = 0; ok && i < count; i++) {
        ok = add_contender(confirmation, results, trials[i], error);
    }
    free(trials);
    results_close(results);
    return ok && count > 0;
}

// Brings every contender that is left to so many repeats, seed by seed.
static bool run_round(Confirmation *confirmation, int done, int repeats, Error *error) {
    Contest *contest = &confirmation->contest;
    Rerun *reruns = memory_new((size_t)contest->count * repeats, sizeof *reruns);
    int count = 0, left = 0;
    for (int i = 0; i < contest->count; i++) {
        if (!contest->contenders[i].dropped) {
            contender_repeat(&contest->contenders[i], repeats); // so that the array moves no more
            left++;
        }
    }
    for (int repeat = done + 1; repeat <= repeats; repeat++) {
        const cJSON *parameters = confirmation->parameters->child;
        for (int i = 0; i < contest->count; i++, parameters = parameters->next) {
            Contender *contender = &contest->contenders[i];
            SeedRun *result = contender->dropped ? NULL : contender_repeat(contender, repeat);
            if (result) {
                *result = *contender_repeat(&confirmation->stored.contenders[i], repeat);
            }
            if (result && result->state != REPEAT_COMPLETE) {
                result->state = REPEAT_MISSING;
                reruns[count++] = (Rerun){contender->trial, repeat, parameters, result, -1, 0};
            }
        }
    }
    if (count > 0) {
        log_note("Running %d trial%s up to repeat %d: %d run%s.", left, left == 1 ? "" : "s",
                 repeats, count, count == 1 ? "" : "s");
    }
    bool ok = rerun_all(&confirmation->session, reruns, count, error);
    free(reruns);
    return ok;
}

static bool race(Confirmation *confirmation, Error *error) {
    Contest *contest = &confirmation->contest;
    int budget = confirmation->request->runs;
    budget = budget > 0 ? budget : CONFIRM_RUNS_A_TRIAL * contest->count;
    if (budget < 2 * contest->count) {
        return error_usage(error, "--runs: %d trials need at least %d", contest->count,
                           2 * contest->count);
    }
    log_note("Racing %d trial%s within a budget of %d runs (--runs).", contest->count,
             contest->count == 1 ? "" : "s", budget);
    bool ok = true;
    for (int done = 0, next; ok && !confirmation->session.stopped &&
                             (next = contest_next_round(contest, done, budget)) > 0;
         done = next) {
        ok = run_round(confirmation, done, next, error);
    }
    return ok;
}

static void print_winner(const Confirmation *confirmation) {
    int winner = confirmation->contest.contenders[0].trial;
    for (int i = 0; i < confirmation->stored.count; i++) {
        if (confirmation->stored.contenders[i].trial == winner) {
            char *text = json_print(cJSON_GetArrayItem(confirmation->parameters, i));
            rows_remark(stdout, confirmation->request->format, "Trial %d is %s", winner, text);
            free(text);
        }
    }
    fflush(stdout);
}

static bool conclude(Confirmation *confirmation, Error *error) {
    Contest *contest = &confirmation->contest;
    if (confirmation->session.stopped) {
        log_note("Stopped before the end; the finished runs are stored. To resume: %s",
                 confirmation->request->resume_command);
        return true;
    }
    contest_rank(contest);
    if (contender_count(contest->contenders, REPEAT_COMPLETE) == 0) {
        return error_fail(error, "every run failed; %s",
                          confirmation->session.last_failure.message);
    }
    contest_print(contest, stdout, confirmation->request->format);
    print_winner(confirmation);
    return true;
}

bool confirm_run(const ConfirmRequest *request, Transport *transport, Error *error) {
    const Experiment *experiment = request->experiment;
    DataSummary data;
    if (!search_summarise_data(experiment, &data, error)) {
        transport->close(transport);
        return false;
    }
    Pool *pool = process_pool_create(transport, experiment, &data);
    Confirmation confirmation = {
        .request = request,
        .stored = {.goals = &experiment->goals},
        .contest = {.goals = &experiment->goals},
        .parameters = memory_check(cJSON_CreateArray()),
        .session = {.experiment = experiment,
                    .store_path = request->store_path,
                    .store = store_open_idle(request->store_path, false, NULL, error),
                    .pool = pool,
                    .allocation_end = request->allocation_end,
                    .is_free = memory_new(pool->worker_count, sizeof(bool))},
    };
    Store *store = confirmation.session.store;
    bool ok = store && read_contenders(&confirmation, &data, error) &&
              (request->repeats > 0 ? run_round(&confirmation, 0, request->repeats, error)
                                    : race(&confirmation, error));
    Error secondary;
    ok = (!store || store_close(store, NULL, WAIT_FOR_READERS, ok ? error : &secondary)) && ok;
    ok = ok && conclude(&confirmation, error);
    pool->close(pool);
    free(confirmation.session.is_free);
    cJSON_Delete(confirmation.parameters);
    contest_free(&confirmation.contest);
    contest_free(&confirmation.stored);
    return ok;
}
