// One allocation for arrays that are used together. A large one is put in huge pages, which spare
// the address translations and spread it evenly over the second-level cache.
#pragma once

#include "common/base/memory.h"

// Zeroed, and aligned to a cache line. Release it with free().
ALLOCATES void *arena_new(size_t size);

// Take the arrays from a zeroed arena, which only counts; open it; and take them again.
typedef struct {
    char *memory; // release it with free()
    size_t used;
} Arena;

// Zeroed and aligned to a cache line, or NULL while counting.
void *arena_take(Arena *arena, size_t count, size_t size);
void arena_open(Arena *arena);
