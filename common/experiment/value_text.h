// Writes parameters' values for the programs that take them. Numbers have no exponent, because
// argparse takes -1e-05 for an option and YAML 1.1 takes 1e-05 for text.
#pragma once

#include "common/base/memory.h"

#include <cJSON.h>

// One value for a command line: a text as it is, and anything else as JSON. The caller frees it.
ALLOCATES char *value_argument(const cJSON *value);

// An object of parameters as JSON that is also YAML, with {"a.b": 1} nested as {"a": {"b": 1}}. A
// name stays whole if one of its beginnings is a parameter too. The caller frees the text.
ALLOCATES char *value_config_text(const cJSON *parameters);
