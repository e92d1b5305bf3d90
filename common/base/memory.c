#include "common/base/memory.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE = 64 };

void *memory_check(void *allocated) {
    if (!allocated) {
        fputs("wfhps: error: out of memory\n", stderr);
        _Exit(1);
    }
    return allocated;
}

void *memory_new(size_t count, size_t size) {
    return memory_check(calloc(count ? count : 1, size));
}

void *memory_new_aligned(size_t count, size_t size) {
    size_t bytes = (count * size / CACHE_LINE + 1) * CACHE_LINE;
    void *items = count < SIZE_MAX / 2 / size ? aligned_alloc(CACHE_LINE, bytes) : NULL;
    return memset(memory_check(items), 0, bytes);
}

void *memory_copy(const void *items, size_t count, size_t size) {
    void *copy = memory_resize(NULL, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

void *memory_resize(void *items, size_t count, size_t size) {
    return memory_check(reallocarray(items, count ? count : 1, size));
}

void *memory_reserve(void *items, size_t *capacity, size_t needed, size_t size) {
    if (items && needed <= *capacity) {
        return items;
    }
    *capacity = needed > 2 * *capacity ? needed : 2 * *capacity;
    return memory_resize(items, *capacity, size);
}
