// cJSON made strict on the way in and exact on the way out.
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

// Every number reads back exactly; NaN and infinity print as null. The caller frees the text.
ALLOCATES char *json_print(const cJSON *value);
ALLOCATES char *json_print_indented(const cJSON *value);

// Case-sensitive, unlike cJSON's default. NULL if the key is absent or `object` is NULL.
cJSON *json_get(const cJSON *object, const char *key);
// Adds or replaces a member, taking ownership of `value`.
void json_set(cJSON *object, const char *key, cJSON *value);
// Unlike cJSON_Compare, with no tolerance on numbers.
bool json_equal(const cJSON *a, const cJSON *b);
