#include "cli/command.h"

extern const Command status_command;
extern const Command best_command;
extern const Command pareto_command;
extern const Command query_command;
extern const Command schema_command;

const Command *const commands[] = {
    &status_command,
    &best_command,
    &pareto_command,
    &query_command,
    &schema_command,
    NULL,
};
