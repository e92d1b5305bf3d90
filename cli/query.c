#include "cli/command.h"
#include "master/results/results.h"
#include "model/telemetry/alerts/alert_log.h"

static bool run(const Invocation *invocation, Error *error) {
    if (alert_log_is(invocation->operands[0])) {
        return alert_log_print_query(invocation->operands[0], invocation->operands[1], stdout,
                                     invocation->format, error);
    }
    Results *results = results_open(invocation->operands[0], error);
    bool ok = results && results_print_query(results, invocation->operands[1], stdout,
                                             invocation->format, error);
    results_close(results);
    return ok;
}

const Command query_command = {
    .name = "query",
    .operands = "STORE SQL",
    .summary = "Run one read-only SQL statement on a store",
    .min_operands = 2,
    .max_operands = 2,
    .takes = TAKES_FORMAT,
    .run = run,
};
