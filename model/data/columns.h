// The columns of a trace that a model sees, and the features that they become: one for each
// column, except `type`, which becomes type_auxiliary, type_compute and type_transfer.
#pragma once

#include "common/error.h"
#include "common/memory.h"

#include <cJSON.h>

enum { COLUMNS_MAX = 256 };

typedef enum {
    COLUMN_TYPE,     // three features, one of which is 1
    COLUMN_TIME,     // seconds since the earliest such time in the run
    COLUMN_CPU_TIME, // where -1 stands for unknown
    COLUMN_NUMBER,
} ColumnKind;

typedef struct {
    int count;
    char **names; // NULL-terminated
    ColumnKind *kinds;
    int feature_count;
    char **feature_names; // NULL-terminated
} Columns;

// From an array of names, in which "default" stands for the 20 columns that give the usual 22
// features. NULL means those alone. Refuses columns that give the label away, with a usage error.
Columns *columns_from_json(const cJSON *names, Error *error);
void columns_free(Columns *columns);

// What columns_from_json turns back into the same columns. The caller deletes it.
ALLOCATES cJSON *columns_to_json(const Columns *columns);
