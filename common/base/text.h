// Strings: copying, formatting, and showing users' text safely.
#pragma once

#include "common/base/error.h"
#include "common/base/memory.h"

#include <stdarg.h>
#include <stdio.h>

// The caller frees these.
ALLOCATES char *text_copy(const char *text);
ALLOCATES char *text_format(const char *format, ...) PRINTF_LIKE(1);
ALLOCATES char *text_format_list(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0)));
// "a, b or c", from a NULL-terminated list.
ALLOCATES char *text_alternatives(const char *const *names);
// With control characters, line breaks included, written as visible escapes.
ALLOCATES char *text_printable(const char *text);
// As one word for a POSIX shell, quoted only where needed. For commands that we print.
ALLOCATES char *text_shell_word(const char *text);

// A stream that writes to a growing string: *text is valid, and the caller's, after fclose().
ALLOCATES FILE *text_stream(char **text, size_t *length);

// A NULL-terminated list that owns its texts. Start from {0}.
typedef struct {
    char **items;
    size_t count, capacity;
} StringList;

// Takes ownership of the text.
void string_list_add(StringList *list, char *text);
void string_list_free(StringList *list);

bool text_equal(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

// The position of `name` in a NULL-terminated list, or -1.
int text_find(const char *const *names, const char *name);

// The same, in any letter case.
int text_find_any_case(const char *const *names, const char *name);

// Of the NULL-terminated `known` names, the one that `name` could be a misspelling of, or NULL.
const char *text_nearest(const char *name, const char *const *known);

// Raises the usage error `unknown WHAT "NAME"`, with the nearest of the NULL-terminated `known`
// names if one is near, and else all of them. Returns false.
bool text_unknown(const char *what, const char *name, const char *const *known, Error *error);

typedef struct {
    char text[32];
} NumberText;

// The shortest decimal that reads back as exactly `value`.
NumberText text_number(double value);
// Likewise, but a whole number ends in ".0".
NumberText text_real(double value);

// Writes text for an HTML or SVG element or quoted attribute.
void text_write_markup(FILE *out, const char *text);
