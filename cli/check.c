#include "master/check.h"
#include "cli/command.h"

static bool run(const Invocation *invocation, Error *error) {
    Experiment *experiment = invocation_load_experiment(invocation, error);
    bool succeeded = experiment != NULL && check_run(experiment, stdout, invocation->format, error);
    experiment_free(experiment);
    return succeeded;
}

const Command check_command = {
    .name = "check",
    .operands = "EXPERIMENT",
    .summary = "Validate an experiment, run a short trial, and estimate time and memory",
    .min_operands = 1,
    .max_operands = 1,
    .takes = TAKES_SET | TAKES_FORMAT,
    .run = run,
};
