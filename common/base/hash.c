#include "common/base/hash.h"

#include "common/base/rng.h"

#include <endian.h>
#include <string.h>

static uint64_t absorb(uint64_t hash, uint64_t word) {
    hash = (hash ^ le64toh(word)) * 0x9e3779b97f4a7c15;
    return hash ^ (hash >> 29);
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size) {
    const char *at = bytes;
    uint64_t word = 0;
    hash = rng_derive(hash, size);
    for (; size >= sizeof word; at += sizeof word, size -= sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = absorb(hash, word);
    }
    if (size) {
        word = 0;
        memcpy(&word, at, size);
        hash = absorb(hash, word);
    }
    return rng_derive(hash, 0);
}

uint64_t hash_text(uint64_t hash, const char *text) {
    return hash_bytes(hash, text, strlen(text));
}
