// Allocation that ends the process when memory runs out, so that callers need not check. Readers
// bound the sizes that they take from files before allocating. Release everything with free().
#pragma once

#include <stddef.h>

#define ALLOCATES __attribute__((returns_nonnull, warn_unused_result))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

// Zeroed.
ALLOCATES void *memory_new(size_t count, size_t size);
// Zeroed, and aligned to a cache line.
ALLOCATES void *memory_new_aligned(size_t count, size_t size);
ALLOCATES void *memory_copy(const void *items, size_t count, size_t size);
ALLOCATES void *memory_resize(void *items, size_t count, size_t size);

// Returns `items` with room for `needed` of them, doubling *capacity as required.
ALLOCATES void *memory_reserve(void *items, size_t *capacity, size_t needed, size_t size);

// Passes a library's allocation through, ending the process if it failed.
ALLOCATES void *memory_check(void *allocated);
