#include "model/gcn/arena.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

static size_t round_up(size_t size, size_t unit) {
    return (size + unit - 1) / unit * unit;
}

void *arena_take(Arena *arena, size_t count, size_t size) {
    void *array = arena->memory ? arena->memory + arena->used : NULL;
    arena->used += round_up(count * size, CACHE_LINE);
    return array;
}

void arena_open(Arena *arena) {
    if (arena->used < HUGE_PAGE / 8) {
        arena->memory = memory_new_aligned(arena->used, 1);
    } else {
        size_t size = round_up(arena->used, HUGE_PAGE);
        arena->memory = memory_check(aligned_alloc(HUGE_PAGE, size));
        madvise(arena->memory, size, MADV_HUGEPAGE); // only advice, so it may fail
        memset(arena->memory, 0, arena->used);
    }
    arena->used = 0;
}
