// Stands in for libFuzzer in ordinary builds: runs a harness on each file that it is given, and on
// a fixed set of damaged copies of it.
#include "common/base/memory.h"
#include "common/base/rng.h"
#include "tests/fuzz/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SEED_BYTES = 1 << 20, DAMAGED_COPIES = 300, MAX_RUN = 16 };

// Cuts the end off, drops a run of bytes, or overwrites one with another part of the file.
static size_t damage(uint8_t *bytes, size_t size, Rng *rng) {
    size_t at = rng_below(rng, (int)size);
    size_t from = rng_below(rng, (int)size);
    size_t room = size - (at > from ? at : from);
    size_t length = 1 + rng_below(rng, room < MAX_RUN ? (int)room : MAX_RUN);
    switch (rng_below(rng, 4)) {
    case 0:
        return at;
    case 1:
        memmove(bytes + at, bytes + at + length, size - at - length);
        return size - length;
    default:
        memmove(bytes + at, bytes + from, length);
        return size;
    }
}

int main(int count, char **paths) {
    static uint8_t seed[MAX_SEED_BYTES];
    harness_require(count > 1);
    for (int i = 1; i < count; i++) {
        FILE *in = fopen(paths[i], "rbe");
        harness_require(in != NULL);
        size_t size = fread(seed, 1, sizeof seed, in);
        fclose(in);
        Rng rng = rng_make(size, 0);
        for (int copy = 0; size > 0 && copy <= DAMAGED_COPIES; copy++) {
            uint8_t *bytes = memory_copy(seed, size, 1);
            printf("%s, copy %d\n", paths[i], copy);
            fflush(stdout);
            LLVMFuzzerTestOneInput(bytes, copy == 0 ? size : damage(bytes, size, &rng));
            free(bytes);
        }
    }
    return 0;
}
