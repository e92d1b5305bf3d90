#include "cli/command.h"

extern const Command schema_command;

const Command *const commands[] = {
    &schema_command,
    NULL,
};
