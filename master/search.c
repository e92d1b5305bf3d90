#include "master/search.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/os/signals.h"
#include "master/pool/process_pool.h"
#include "master/report/summary.h"
#include "master/scheduler/scheduler.h"

#include <stdlib.h>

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

static void describe_outcome(const SearchRequest *request, const SearchOutcome *outcome) {
    static const char *const headlines[STOP_ERROR + 1] = {
        [STOP_TRIALS] = "Finished",
        [STOP_EXHAUSTED] = "Finished, with every configuration of the space tried,",
        [STOP_TARGET] = "Reached the target",
        [STOP_PATIENCE] = "Finished, with no improvement in search.patience trials,",
        [STOP_TIME] = "Stopped at the time budget",
        [STOP_ALLOCATION] = "Stopped before the end of the Slurm job",
        [STOP_DRAINED] = "Drained",
    };
    log_note("%s after %s: %s holds %d complete, %d pruned and %d failed trials.",
             headlines[outcome->reason] ? headlines[outcome->reason] : "Stopped",
             clock_format_duration(clock_monotonic() - request->started).text, request->store_path,
             outcome->complete, outcome->pruned, outcome->failed);

    int finished = outcome->complete + outcome->pruned + outcome->failed;
    int budget = request->experiment->search.trials;
    bool out_of_time = outcome->reason == STOP_TIME || outcome->reason == STOP_ALLOCATION;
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
                   outcome->reason == STOP_PATIENCE;
    if (outcome->reason == STOP_TRIALS && outcome->started == 0) {
        log_note("To search on, raise the budget: --set search.trials=%ld", 2L * finished);
    } else if (!is_done && (budget == 0 || finished < budget)) {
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

bool search_run(const SearchRequest *request, Transport *transport, Error *error) {
    DataSummary data;
    if (!search_summarise_data(request->experiment, &data, error)) {
        transport->close(transport);
        return false;
    }
    SchedulerPlan plan = {
        .experiment = request->experiment,
        .data = &data,
        .store_path = request->store_path,
        .pool = process_pool_create(transport, request->experiment, &data),
        .started = request->started,
        .allocation_end = request->allocation_end,
    };
    SearchOutcome outcome;
    bool succeeded = scheduler_run(&plan, &outcome, error);
    if (outcome.reason != STOP_NONE) {
        describe_outcome(request, &outcome);
    }
    succeeded = succeeded && print_answer(request, error);
    plan.pool->close(plan.pool);
    return succeeded;
}
