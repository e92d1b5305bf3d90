#include "model/gcn/arena.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

static size_t round_up(size_t size, size_t unit) {
    return (size + unit - 1) / unit * unit;
}

void *arena_new(size_t size) {
    if (size < HUGE_PAGE / 8) {
        return memory_new_aligned(size, 1);
    }
    void *memory = memory_check(aligned_alloc(HUGE_PAGE, round_up(size, HUGE_PAGE)));
    madvise(memory, round_up(size, HUGE_PAGE), MADV_HUGEPAGE); // only advice, so it may fail
    return memset(memory, 0, size);
}

void *arena_take(Arena *arena, size_t count, size_t size) {
    void *array = arena->memory ? arena->memory + arena->used : NULL;
    arena->used += round_up(count * size, CACHE_LINE);
    return array;
}

void arena_open(Arena *arena) {
    *arena = (Arena){arena_new(arena->used), 0};
}
