#include "master/steering/logs.h"
#include "cli/command.h"
#include "master/steering/order.h"

static int follows;

static const struct poptOption options[] = {
    {"follow", 'f', POPT_ARG_NONE, &follows, 0, "go on printing until the trial finishes", NULL},
    POPT_TABLEEND};

static bool run(const Invocation *invocation, Error *error) {
    int trial;
    return order_read_number(invocation->operands[1], "a trial", &trial, error) &&
           logs_print(invocation->operands[0], trial, follows, stdout, error);
}

const Command logs_command = {
    .name = "logs",
    .operands = "STORE TRIAL",
    .summary = "Print a trial's log, also while it runs",
    .min_operands = 2,
    .max_operands = 2,
    .options = options,
    .run = run,
};
