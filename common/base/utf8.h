// Makes arbitrary bytes safe to store and print as UTF-8 text.
#pragma once

#include <stddef.h>

// Overwrites with '?' each byte that is zero or not part of valid UTF-8.
void utf8_repair(char *text, size_t length);
