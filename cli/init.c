#include "cli/command.h"
#include "common/base/text.h"
#include "model/kernels/kernels.h"

#include <string.h>

// Files of experiments/, embedded by the build.
extern const char starter_gcn[], starter_command[], starter_telemetry[];

static void print_starter(const char *starter) {
    static const char network[] = "\"type\": \"gcn\", ";
    const char *place = strstr(starter, network);
    if (place != NULL && kernels_prefer_bfloat16()) {
        int length = (int)(place - starter + strlen(network));
        printf("%.*s\"arithmetic\": \"bfloat16\", ", length, starter);
        starter += length;
    }
    fputs(starter, stdout);
}

static bool run_init(const Invocation *invocation, Error *error) {
    static const char *const kinds[] = {"gcn", "command", "telemetry", NULL};
    static const char *const starters[] = {starter_gcn, starter_command, starter_telemetry};
    int kind = invocation->operand_count ? text_find_any_case(kinds, invocation->operands[0]) : 0;
    if (kind < 0) {
        return text_unknown("starter", invocation->operands[0], kinds, error);
    }
    print_starter(starters[kind]);
    return true;
}

const Command init_command = {
    .name = "init",
    .operands = "[gcn|command|telemetry]",
    .summary = "Print a starter experiment that runs as it is",
    .max_operands = 1,
    .run = run_init,
};
