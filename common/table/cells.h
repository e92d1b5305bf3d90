// Splits a record into cells, less their quotes and surrounding spaces.
#pragma once

#include "common/table/records.h"

// Start from a zeroed value.
typedef struct {
    char **items;
    int count;
    size_t capacity;
    char *copy; // holds the text, unless it was split in place
    size_t copy_capacity;
} Cells;

// The cells may point into the record's text, which this changes. Errors name no place.
bool cells_split_in_place(Cells *cells, const TextRecord *record, char separator, Error *error);
// Leaves the record as it is, and the cells outlive it.
bool cells_split(Cells *cells, const TextRecord *record, char separator, Error *error);
// The result owns its text.
Cells cells_copy(const Cells *cells);
void cells_free(Cells *cells);

// How many are not empty.
int cells_filled(const Cells *cells);
// How many there are up to the last that is not empty.
int cells_width(const Cells *cells);
