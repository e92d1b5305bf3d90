// Gives a parameter's value its type again, after a table or a command line has reduced it to text.
#pragma once

#include "common/experiment/space.h"
#include "common/table/table.h"

// The choice that the cell spells, in JSON's way or Python's, or else the cell as a text. The
// caller deletes it.
ALLOCATES cJSON *cell_choice(Table *table, int column, const Parameter *parameter);

// For a parameter that is not declared: a number, boolean, list or null if the cell spells one, and
// else a text. The caller deletes it.
ALLOCATES cJSON *cell_value(Table *table, int column);

// What somebody typed: JSON if that fits the parameter, which may be NULL, and else as for a cell.
// The caller deletes it.
ALLOCATES cJSON *typed_value(const char *text, const Parameter *parameter);
