// Searches a test function with simulated workers. Their trials take virtual time, while the
// master's proposals and commits take what they really take. Prints one JSON object.
// Usage: scripted_search EXPERIMENT STORE WORKERS TRIAL_SECONDS [KEY.PATH=VALUE...]
#include "common/base/log.h"
#include "common/os/threads.h"
#include "master/scheduler/scheduler.h"
#include "model/registry/registry.h"
#include "tests/support/scripted_pool.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const Experiment *experiment;
    Pool *pool;
    double trial_seconds;
    // Up to the start of the last of search.trials, after which the search only winds down.
    double busy_share;
    double halfway; // when half of the trials had started
    double pace;    // trials started a second since then
} Simulation;

// Trials take from 80% to 120% of the nominal time.
static void evaluate(void *context, int trial, const cJSON *parameters, ScriptedAttempt *attempt) {
    Simulation *simulation = context;
    const Experiment *experiment = simulation->experiment;
    Pool *pool = simulation->pool;
    if (trial == experiment->search.trials) {
        simulation->busy_share =
            scripted_pool_busy_seconds(pool) / (pool->worker_count * pool->now(pool));
    }

    int past_half = trial - experiment->search.trials / 2;
    if (past_half == 0) {
        simulation->halfway = pool->now(pool);
    } else if (past_half > 0) {
        simulation->pace = past_half / (pool->now(pool) - simulation->halfway);
    }

    cJSON *settings = experiment_trial_settings(experiment, parameters);
    Evaluation evaluation = {.settings = settings, .seed = trial_seed(experiment->seed, trial)};
    Rng rng = rng_make(evaluation.seed, 1);
    attempt->seconds = simulation->trial_seconds * (0.8 + 0.4 * rng_uniform(&rng));
    Error error;
    if (!experiment->type->evaluate(NULL, &evaluation, &attempt->metrics, &error)) {
        attempt->failure = "the function failed";
    }
    cJSON_Delete(settings);
}

int main(int count, const char **arguments) {
    Error error = {.message = "expected EXPERIMENT STORE WORKERS TRIAL_SECONDS"};
    Experiment *experiment =
        count >= 5 ? experiment_load(arguments[1], arguments + 5, model_types, &error) : NULL;
    if (experiment == NULL) {
        log_error(&error);
        return EXIT_FAILURE;
    }
    Simulation simulation = {.experiment = experiment, .trial_seconds = strtod(arguments[4], NULL)};
    int workers = (int)strtol(arguments[3], NULL, 10);
    simulation.pool = scripted_pool_create(workers, evaluate, &simulation, true);
    JobLimits limits = job_limits_make(experiment, 0, INFINITY);
    SchedulerPlan plan = {
        .experiment = experiment,
        .data = &(DataSummary){0},
        .store_path = arguments[2],
        .pool = simulation.pool,
        .limits = &limits,
        .spare_cores = threads_available() - 1,
        .quiet = true,
    };
    SearchOutcome outcome;
    bool succeeded = scheduler_run(&plan, &outcome, &error);
    if (succeeded) {
        printf("{\"busy\": %g, \"pace\": %g}\n", simulation.busy_share, simulation.pace);
    } else {
        log_error(&error);
    }
    plan.pool->close(plan.pool);
    experiment_free(experiment);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
