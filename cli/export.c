#include "master/exchange/export.h"
#include "cli/command.h"
#include "common/base/text.h"

static char *format_name;
static char *output;

static const struct poptOption options[] = {
    {"to", '\0', POPT_ARG_STRING, &format_name, 0,
     "deephyper for its results.csv, or optuna for its journal", "PEER"},
    {"output", 'o', POPT_ARG_STRING, &output, 0, "the file to write", "FILE"},
    POPT_TABLEEND};

static bool run(const Invocation *invocation, Error *error) {
    if (!format_name || !output) {
        return error_usage(error, "expected wfhps export STORE --to deephyper|optuna -o FILE");
    }
    int format = text_find_any_case(export_format_names, format_name);
    if (format < 0) {
        return text_unknown("--to", format_name, export_format_names, error);
    }
    Results *results = results_open(invocation->operands[0], error);
    bool ok = results && export_write(results, (ExportFormat)format, output, error);
    results_close(results);
    return ok;
}

const Command export_command = {
    .name = "export",
    .operands = "STORE",
    .summary = "Write the results for DeepHyper or Optuna",
    .min_operands = 1,
    .max_operands = 1,
    .options = options,
    .run = run,
};
