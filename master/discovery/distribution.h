// The range or choices with which a trial asked for a parameter, and the least that covers two.
#pragma once

#include "common/experiment/space.h"

typedef struct {
    cJSON *json; // a space of this one parameter
    Space space;
} Distribution;

// `declaration` has the keys of a parameter in "space", and is consumed.
Distribution *distribution_parse(const char *name, cJSON *declaration, Error *error);
void distribution_free(Distribution *distribution);

const Parameter *distribution_parameter(const Distribution *distribution);
const cJSON *distribution_declaration(const Distribution *distribution);

// The declaration of one that covers both, or of `a` where none can. The caller deletes it.
ALLOCATES cJSON *distribution_union(const Distribution *a, const Distribution *b);
