// cJSON made strict on the way in and exact on the way out. A number keeps what a double cannot
// hold: that 1.0 is not an integer, and the digits of an integer beyond 2^53. That spelling lives
// in `valuestring`, which cJSON copies and frees with the value.
#pragma once

#include "common/base/error.h"
#include "common/base/memory.h"

#include <cJSON.h>

enum { JSON_MAX_DEPTH = 64 };

// Refuses duplicate keys, numbers out of range, trailing text and deep nesting, and names comments
// and trailing commas, in a usage error that starts with the line. The caller deletes the result.
cJSON *json_parse(const char *text, size_t size, Error *error);
// The same for a file of at most `limit` bytes. The error starts with its path.
cJSON *json_read_file(const char *path, size_t limit, Error *error);
// For text that json_print wrote: no checks, and NULL if it is not JSON.
cJSON *json_restore(const char *text);

// A number that prints as 1.0 rather than 1.
ALLOCATES cJSON *json_real(double value);
// Makes a number print as 1.0, or as 1, whatever its spelling was.
void json_set_real(cJSON *number, bool real);
// As json_print writes a number. The caller frees the text.
ALLOCATES char *json_number_text(const cJSON *number);

// Every number reads back exactly; NaN and infinity print as null. The caller frees the text.
ALLOCATES char *json_print(const cJSON *value);
ALLOCATES char *json_print_indented(const cJSON *value);

// Case-sensitive, unlike cJSON's default. NULL if the key is absent or `object` is NULL.
cJSON *json_get(const cJSON *object, const char *key);
// Adds or replaces a member, taking ownership of `value`.
void json_set(cJSON *object, const char *key, cJSON *value);
// Unlike cJSON_Compare, with no tolerance on numbers. 1 equals 1.0.
bool json_equal(const cJSON *a, const cJSON *b);
// Whether they print alike, so that 1 differs from 1.0.
bool json_identical(const cJSON *a, const cJSON *b);
