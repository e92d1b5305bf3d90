#include "model/telemetry/input/names.h"

#include "common/base/hash.h"
#include "common/base/text.h"

#include <stdlib.h>

void names_free(Names *names) {
    for (int i = 0; i < names->count; i++) {
        free(names->items[i]);
    }
    free(names->items);
    free(names->slots);
    *names = (Names){0};
}

// The name's slot, or the empty one where it belongs.
static int *slot_of(const Names *names, const char *name) {
    size_t at = hash_text(0, name) % names->slot_count;
    while (names->slots[at] && !text_equal(names->items[names->slots[at] - 1], name)) {
        at = (at + 1) % names->slot_count;
    }
    return &names->slots[at];
}

int names_find(const Names *names, const char *name) {
    return names->slots ? *slot_of(names, name) - 1 : -1;
}

int names_add(Names *names, const char *name) {
    if (2 * (size_t)names->count >= names->slot_count) {
        free(names->slots);
        names->slot_count = 2 * names->slot_count + 31;
        names->slots = memory_new(names->slot_count, sizeof *names->slots);
        for (int i = 0; i < names->count; i++) {
            *slot_of(names, names->items[i]) = i + 1;
        }
    }
    names->items =
        memory_reserve(names->items, &names->capacity, names->count + 1, sizeof *names->items);
    names->items[names->count++] = text_copy(name);
    *slot_of(names, name) = names->count;
    return names->count - 1;
}

int names_intern(Names *names, const char *name) {
    int number = names_find(names, name);
    return number >= 0 ? number : names_add(names, name);
}
