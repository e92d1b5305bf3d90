#include "cli/command.h"
#include "common/base/text.h"

// Files of experiments/, embedded by the build.
extern const char starter_gcn[], starter_command[], starter_telemetry[];

static bool run_init(const Invocation *invocation, Error *error) {
    static const char *const kinds[] = {"gcn", "command", "telemetry", NULL};
    static const char *const starters[] = {starter_gcn, starter_command, starter_telemetry};
    int kind = invocation->operand_count ? text_find_any_case(kinds, invocation->operands[0]) : 0;
    if (kind < 0) {
        return text_unknown("starter", invocation->operands[0], kinds, error);
    }
    fputs(starters[kind], stdout);
    return true;
}

const Command init_command = {
    .name = "init",
    .operands = "[gcn|command|telemetry]",
    .summary = "Print a starter experiment that runs as it is",
    .max_operands = 1,
    .run = run_init,
};
