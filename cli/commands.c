#include "cli/command.h"

const Command *const commands[] = {
    NULL,
};
