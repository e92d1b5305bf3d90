// Finds a value among a parameter's choices in logarithmic time, for lists of thousands.
#pragma once

#include <cJSON.h>

typedef struct {
    const cJSON *value;
    int position;
} ChoiceEntry;

typedef struct {
    ChoiceEntry *entries; // sorted, so that equal values are neighbours
    int count;
} ChoiceIndex;

// Borrows the values.
ChoiceIndex choice_index_make(const cJSON *const *values, int count);
void choice_index_free(ChoiceIndex *index);

// The position of the identical choice, or else of the first equal one, or -1.
int choice_index_find(const ChoiceIndex *index, const cJSON *value);
// A choice that is listed twice, or NULL. 1 and 1.0 are different choices.
const cJSON *choice_index_repeat(const ChoiceIndex *index);
