// The commands that give a search an order.
#include "cli/command.h"
#include "master/steering/send.h"

#include <limits.h>

static char *budget;
static int undoes;

static const struct poptOption extend_options[] = {{"trials", '\0', POPT_ARG_STRING, &budget, 0,
                                                    "the new budget, counting the trials so far",
                                                    "N"},
                                                   POPT_TABLEEND};
static const struct poptOption exclude_options[] = {
    {"undo", '\0', POPT_ARG_NONE, &undoes, 0, "include the trials again", NULL}, POPT_TABLEEND};

static bool give(OrderKind kind, const Invocation *invocation, Error *error) {
    return order_send(invocation->operands[0], kind, invocation->operands + 1, undoes, stdout,
                      error);
}

static bool run_add(const Invocation *invocation, Error *error) {
    return give(ORDER_ADD, invocation, error);
}

static bool run_extend(const Invocation *invocation, Error *error) {
    if (!budget) {
        return error_usage(error, "expected wfhps extend STORE --trials N");
    }
    return order_send(invocation->operands[0], ORDER_EXTEND, (const char *const[]){budget, NULL},
                      false, stdout, error);
}

static bool run_stop(const Invocation *invocation, Error *error) {
    return give(ORDER_STOP, invocation, error);
}

static bool run_retry(const Invocation *invocation, Error *error) {
    return give(ORDER_RETRY, invocation, error);
}

static bool run_exclude(const Invocation *invocation, Error *error) {
    return give(ORDER_EXCLUDE, invocation, error);
}

const Command add_command = {
    .name = "add",
    .operands = "STORE NAME=VALUE...",
    .summary = "Queue a configuration; the search chooses the parameters left out",
    .min_operands = 2,
    .max_operands = INT_MAX,
    .run = run_add,
};

const Command extend_command = {
    .name = "extend",
    .operands = "STORE --trials N",
    .summary = "Set a search's budget of trials",
    .min_operands = 1,
    .max_operands = 1,
    .options = extend_options,
    .run = run_extend,
};

const Command stop_command = {
    .name = "stop",
    .operands = "STORE [TRIAL...]",
    .summary = "Prune those trials, or end the search once its running trials finish",
    .min_operands = 1,
    .max_operands = INT_MAX,
    .run = run_stop,
};

const Command retry_command = {
    .name = "retry",
    .operands = "STORE [TRIAL...]",
    .summary = "Queue those failed trials again, or all of them, outside the budget",
    .min_operands = 1,
    .max_operands = INT_MAX,
    .run = run_retry,
};

const Command exclude_command = {
    .name = "exclude",
    .operands = "STORE TRIAL...",
    .summary = "Keep trials out of best, pareto and the surrogate",
    .min_operands = 2,
    .max_operands = INT_MAX,
    .options = exclude_options,
    .run = run_exclude,
};
