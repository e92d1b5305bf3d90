#include "master/report/report.h"
#include "cli/command.h"

static char *output;

static const struct poptOption options[] = {
    {"output", 'o', POPT_ARG_STRING, &output, 0, "the HTML file to write", "FILE"}, POPT_TABLEEND};

static bool run(const Invocation *invocation, Error *error) {
    if (!output) {
        return error_usage(error, "expected wfhps report STORE -o FILE");
    }
    Results *results = results_open(invocation->operands[0], error);
    bool ok = results && report_write(results, output, error);
    results_close(results);
    return ok;
}

const Command report_command = {
    .name = "report",
    .operands = "STORE",
    .summary = "Write the results as one self-contained HTML page",
    .min_operands = 1,
    .max_operands = 1,
    .options = options,
    .run = run,
};
