// A 64-bit fingerprint for noticing changed data. It is stored in files, so it must never change.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Both continue `hash`; start from 0.
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size);
uint64_t hash_text(uint64_t hash, const char *text);
