// The two commands that only a search starts.
#include "worker/worker.h"
#include "cli/command.h"
#include "worker/evaluator.h"

static bool run_worker(const Invocation *invocation, Error *error) {
    (void)invocation;
    return worker_run(error);
}

static bool run_evaluator(const Invocation *invocation, Error *error) {
    (void)invocation;
    return evaluator_run(error);
}

const Command worker_command = {.name = "worker", .operands = "", .run = run_worker};
const Command evaluate_command = {.name = "evaluate", .operands = "", .run = run_evaluator};
