#include "master/report/importance.h"
#include "cli/command.h"

static bool run(const Invocation *invocation, Error *error) {
    Results *results = results_open(invocation->operands[0], error);
    bool ok = results && importance_print(results, stdout, invocation->format, error);
    results_close(results);
    return ok;
}

const Command importance_command = {
    .name = "importance",
    .operands = "STORE",
    .summary = "Print how much each parameter matters to each objective",
    .min_operands = 1,
    .max_operands = 1,
    .takes = TAKES_FORMAT,
    .run = run,
};
