#include "master/report/status.h"
#include "cli/command.h"

static const double WATCH_SECONDS = 2;

static int watches;

static const struct poptOption options[] = {
    {"watch", '\0', POPT_ARG_NONE, &watches, 0, "refresh until the search ends", NULL},
    POPT_TABLEEND};

static bool run(const Invocation *invocation, Error *error) {
    const char *path = invocation->operands[0];
    if (watches) {
        return status_watch(path, WATCH_SECONDS, stdout, invocation->format, error);
    }
    Results *results = results_open(path, error);
    bool ok = results && status_print(results, stdout, invocation->format, error);
    results_close(results);
    return ok;
}

const Command status_command = {
    .name = "status",
    .operands = "STORE",
    .summary = "Show a search's progress, best so far, failures and worker use",
    .min_operands = 1,
    .max_operands = 1,
    .takes = TAKES_FORMAT,
    .options = options,
    .run = run,
};
