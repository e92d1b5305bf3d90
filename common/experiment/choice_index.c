#include "common/experiment/choice_index.h"

#include "common/base/json.h"

#include <stdlib.h>
#include <string.h>

enum { TYPE_BITS = 0xff };

// A total order in which values tie if they are json_equal.
static int compare_values(const cJSON *a, const cJSON *b) {
    if ((a->type & TYPE_BITS) != (b->type & TYPE_BITS)) {
        return (a->type & TYPE_BITS) - (b->type & TYPE_BITS);
    }
    if (cJSON_IsNumber(a)) {
        return (a->valuedouble > b->valuedouble) - (a->valuedouble < b->valuedouble);
    }
    if (cJSON_IsString(a)) {
        return strcmp(a->valuestring, b->valuestring);
    }
    for (a = a->child, b = b->child; a && b; a = a->next, b = b->next) {
        int order = compare_values(a, b);
        if (order != 0) {
            return order;
        }
    }
    return (a != NULL) - (b != NULL);
}

static int compare_entries(const void *left, const void *right) {
    const ChoiceEntry *a = left;
    const ChoiceEntry *b = right;
    int order = compare_values(a->value, b->value);
    return order != 0 ? order : a->position - b->position;
}

ChoiceIndex choice_index_make(const cJSON *const *values, int count) {
    ChoiceIndex index = {memory_new(count, sizeof(ChoiceEntry)), count};
    for (int i = 0; i < count; i++) {
        index.entries[i] = (ChoiceEntry){values[i], i};
    }
    qsort(index.entries, count, sizeof(ChoiceEntry), compare_entries);
    return index;
}

void choice_index_free(ChoiceIndex *index) {
    free(index->entries);
}

static bool ties(const ChoiceIndex *index, int entry, const cJSON *value) {
    return entry < index->count && compare_values(index->entries[entry].value, value) == 0;
}

// Among the entries from `first` on that tie with the value; -1 if none is.
static int find_identical(const ChoiceIndex *index, int first, const cJSON *value) {
    for (int i = first; ties(index, i, value); i++) {
        if (json_identical(index->entries[i].value, value)) {
            return i;
        }
    }
    return -1;
}

int choice_index_find(const ChoiceIndex *index, const cJSON *value) {
    int first = 0;
    for (int end = index->count; value && first < end;) {
        int middle = (first + end) / 2;
        if (compare_values(index->entries[middle].value, value) < 0) {
            first = middle + 1;
        } else {
            end = middle;
        }
    }
    if (!value || !ties(index, first, value)) {
        return -1;
    }
    int identical = ties(index, first + 1, value) ? find_identical(index, first, value) : -1;
    return index->entries[identical >= 0 ? identical : first].position;
}

const cJSON *choice_index_repeat(const ChoiceIndex *index) {
    for (int i = 0; i < index->count; i++) {
        if (find_identical(index, i + 1, index->entries[i].value) >= 0) {
            return index->entries[i].value;
        }
    }
    return NULL;
}
