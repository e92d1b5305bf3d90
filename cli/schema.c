#include "common/experiment/schema.h"
#include "cli/command.h"
#include "common/base/json.h"
#include "model/registry/registry.h"

#include <stdlib.h>

static bool run_schema(const Invocation *invocation, Error *error) {
    (void)invocation;
    (void)error;
    cJSON *schema = experiment_schema(model_types);
    char *text = json_print_indented(schema);
    puts(text);
    free(text);
    cJSON_Delete(schema);
    return true;
}

const Command schema_command = {
    .name = "schema",
    .operands = "",
    .summary = "Print the JSON Schema of experiment files, for editors",
    .run = run_schema,
};
