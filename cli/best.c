#include "cli/command.h"
#include "master/report/summary.h"

static bool run(const Invocation *invocation, Error *error) {
    Results *results = results_open(invocation->operands[0], error);
    bool ok = results && summary_print_best(results, stdout, invocation->format, error);
    results_close(results);
    return ok;
}

const Command best_command = {
    .name = "best",
    .operands = "STORE",
    .summary = "Print the best trial for each objective",
    .min_operands = 1,
    .max_operands = 1,
    .takes = TAKES_FORMAT,
    .run = run,
};
