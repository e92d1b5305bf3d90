#include "cli/command.h"
#include "master/report/summary.h"

static bool run(const Invocation *invocation, Error *error) {
    Results *results = results_open(invocation->operands[0], error);
    bool ok = results && summary_print_pareto(results, stdout, invocation->format, error);
    results_close(results);
    return ok;
}

const Command pareto_command = {
    .name = "pareto",
    .operands = "STORE",
    .summary = "Print the trials that no other beats in every objective",
    .min_operands = 1,
    .max_operands = 1,
    .takes = TAKES_FORMAT,
    .run = run,
};
