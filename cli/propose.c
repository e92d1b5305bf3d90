#include "cli/command.h"
#include "master/discovery/proposal_service.h"

static bool run(const Invocation *invocation, Error *error) {
    (void)invocation;
    return proposal_service_run(stdin, stdout, error);
}

const Command propose_command = {.name = "propose", .operands = "", .run = run};
