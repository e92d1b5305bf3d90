#include "master/search.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/experiment/trial_folder.h"
#include "common/os/inbox.h"
#include "common/os/signals.h"
#include "master/job/slurm.h"
#include "master/join/follower.h"
#include "master/pool/process_pool.h"
#include "master/report/summary.h"
#include "master/scheduler/scheduler.h"

#include <stdlib.h>
#include <unistd.h>

// To become the master, when no other job turns out to have been quicker.
enum { MAX_FAILED_TAKEOVERS = 3 };

bool search_summarise_data(const Experiment *experiment, DataSummary *data, Error *error) {
    *data = (DataSummary){0};
    if (experiment->type->open == NULL) {
        return true;
    }
    signals_stop_at_once(true);
    void *model = experiment->type->open(experiment, false, data, error);
    signals_stop_at_once(false);
    if (model != NULL && experiment->type->close != NULL) {
        experiment->type->close(model);
    }
    return model != NULL;
}

static const char *headline(StopReason reason) {
    static const char *const headlines[STOP_ERROR + 1] = {
        [STOP_TRIALS] = "Finished",
        [STOP_STEPS] = "Finished, with search.steps spent,",
        [STOP_EXHAUSTED] = "Finished, with every configuration of the space tried,",
        [STOP_TARGET] = "Reached the target",
        [STOP_PATIENCE] = "Finished, with no improvement in search.patience trials,",
        [STOP_TIME] = "Stopped at the time budget",
        [STOP_ALLOCATION] = "Stopped before the end of the Slurm job",
        [STOP_DRAINED] = "Drained",
    };
    return headlines[reason] ? headlines[reason] : "Stopped";
}

static void describe_outcome(const SearchRequest *request, const SearchOutcome *outcome) {
    log_note("%s after %s: %s holds %d complete, %d pruned and %d failed trials.",
             headline(outcome->reason),
             clock_format_duration(clock_monotonic() - request->started).text, request->store_path,
             outcome->complete, outcome->pruned, outcome->failed);

    int finished = outcome->complete + outcome->pruned + outcome->failed;
    int budget = outcome->budget;
    bool out_of_time = outcome->reason == STOP_TIME || outcome->reason == STOP_ALLOCATION;
    if (outcome->jobs_left > 0) {
        log_note("A job that has joined takes over.");
        return;
    }
    if (out_of_time && outcome->started == 0 && outcome->typical_seconds > 0) {
        log_warning("no trial was started, because one takes about %s: allow more time",
                    clock_format_duration(outcome->typical_seconds).text);
    }
    if (outcome->reason == STOP_EXHAUSTED && request->experiment->search.warm_start != NULL) {
        log_note(
            "The configurations of search.warm_start count as tried. To run one again, list it "
            "in search.initial.");
    }
    if (outcome->reason == STOP_FAILURES || (outcome->failed > 0 && outcome->failed == finished)) {
        char *store = text_shell_word(request->store_path);
        log_note("Once the cause is mended, this queues the failed trials again, outside the "
                 "budget: wfhps retry %s",
                 store);
        free(store);
    }
    bool is_done = outcome->reason == STOP_EXHAUSTED || outcome->reason == STOP_TARGET ||
                   outcome->reason == STOP_PATIENCE || outcome->reason == STOP_STEPS;
    if (outcome->reason == STOP_TRIALS && outcome->started == 0) {
        log_note("To search on, raise the budget: --set search.trials=%ld", 2L * finished);
    } else if (!is_done && access(request->store_path, F_OK) == 0 &&
               (budget == 0 || finished < budget)) {
        log_note("To resume: %s", request->resume_command);
    }
}

static bool print_answer(const SearchRequest *request, Error *error) {
    Results *results = results_open(request->store_path, error);
    if (results == NULL) {
        return false;
    }
    bool printed = summary_print(results, stdout, request->format, error);
    results_close(results);
    fflush(stdout);
    return printed;
}

// `started` counts the attempts that the job has made for other masters.
static bool lead(const SearchRequest *request, const SchedulerPlan *plan, int started,
                 StopReason *reason, Error *error) {
    SearchOutcome outcome;
    bool succeeded = scheduler_run(plan, &outcome, error);
    *reason = outcome.reason;
    if (outcome.reason != STOP_NONE) {
        outcome.started += started;
        describe_outcome(request, &outcome);
    }
    return succeeded && print_answer(request, error);
}

static bool conclude_following(const SearchRequest *request, int started, StopReason reason,
                               Error *error) {
    log_note("%s after %s: this job started %d trial%s for %s.", headline(reason),
             clock_format_duration(clock_monotonic() - request->started).text, started,
             started == 1 ? "" : "s", request->store_path);
    if (reason == STOP_FAILURES) {
        return error_fail(error, "too many trials failed in a row; `wfhps status` shows why");
    }
    return scheduler_reason_is_success(reason, error) &&
           (!stop_reason_ends_search(reason) || print_answer(request, error));
}

static bool follow_or_lead(const SearchRequest *request, SchedulerPlan plan, Error *error) {
    JobLog log =
        job_log_make(request->store_path, plan.experiment, plan.data, plan.pool->worker_count);
    plan.job_log = &log;
    Takeover takeover = takeover_begin(request->store_path);
    Follower *follower = follower_create(plan.pool, plan.limits, &log, &takeover);
    bool succeeded = false;
    StopReason reason;
    for (int failures = 0;
         failures < MAX_FAILED_TAKEOVERS && follower_run(follower, &reason, error);) {
        if (reason != STOP_NONE) {
            succeeded = conclude_following(request, follower_started(follower), reason, error);
            break;
        }
        int last_run = takeover.run.number;
        plan.drains = follower_drains(follower);
        succeeded = lead(request, &plan, follower_started(follower), &reason, error);
        if (reason != STOP_NONE || error->kind == ERROR_USAGE) {
            break;
        }
        failures =
            takeover_is_vacant(&takeover) && takeover.run.number == last_run ? failures + 1 : 0;
    }
    follower_free(follower);
    job_log_free(&log);
    return succeeded;
}

bool search_run(const SearchRequest *request, Transport *transport, Error *error) {
    DataSummary data;
    if (!search_summarise_data(request->experiment, &data, error)) {
        transport->close(transport);
        return false;
    }
    JobLimits limits =
        job_limits_make(request->experiment, request->started, request->allocation_end);
    limits.ask_allocation_end = slurm_ask_usable_end;
    Placement master = placement_here();
    SchedulerPlan plan = {
        .experiment = request->experiment,
        .data = &data,
        .store_path = request->store_path,
        .pool = process_pool_create(transport, request->experiment, &data),
        .limits = &limits,
        .spare_cores = placement_spare_cores(&master, transport->places, transport->worker_count,
                                             request->experiment->search.threads),
    };
    StopReason reason;
    bool succeeded = request->joins ? follow_or_lead(request, plan, error)
                                    : lead(request, &plan, 0, &reason, error);
    inbox_remove_if_empty(request->store_path);
    plan.pool->close(plan.pool);
    trial_folder_remove_empty_groups(request->store_path);
    return succeeded;
}
