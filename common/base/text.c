#include "common/base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_COMPARED = 64 };

char *text_copy(const char *text) {
    return memory_check(strdup(text));
}

char *text_format_list(const char *format, va_list arguments) {
    char *text = NULL;
    return memory_check(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *text_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = text_format_list(format, arguments);
    va_end(arguments);
    return text;
}

FILE *text_stream(char **text, size_t *length) {
    return memory_check(open_memstream(text, length));
}

char *text_alternatives(const char *const *names) {
    char *text = NULL;
    size_t length = 0;
    FILE *out = text_stream(&text, &length);
    for (int i = 0; names[i]; i++) {
        const char *separator = names[i + 1] ? ", " : " or ";
        fprintf(out, "%s%s", i ? separator : "", names[i]);
    }
    fclose(out);
    return text;
}

char *text_printable(const char *text) {
    char *printable = memory_new(4 * strlen(text) + 1, 1);
    char *end = printable;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        bool is_c1_control = at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0;
        if (*at == '\n' || *at == '\t') {
            end = stpcpy(end, *at == '\n' ? "\\n" : "\\t");
        } else if (*at < ' ' || *at == 0x7f || is_c1_control) {
            at += is_c1_control;
            end += snprintf(end, sizeof "\\x00", "\\x%02x", *at);
        } else {
            *end++ = (char)*at;
        }
    }
    return printable;
}

char *text_shell_word(const char *text) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
    if (*text && !text[strspn(text, plain)]) {
        return text_copy(text);
    }
    char *word = memory_new(4 * strlen(text) + 3, 1);
    char *end = stpcpy(word, "'");
    for (; *text; text++) {
        end = *text == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, text, 1);
    }
    *end = '\'';
    return word;
}

void string_list_add(StringList *list, char *text) {
    list->items = memory_reserve(list->items, &list->capacity, list->count + 2, sizeof(char *));
    list->items[list->count++] = text;
    list->items[list->count] = NULL;
}

void string_list_free(StringList *list) {
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i]);
    }
    free(list->items);
}

bool text_equal(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

bool text_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text);
    return length >= strlen(suffix) && text_equal(text + length - strlen(suffix), suffix);
}

static int find_with(int (*compare)(const char *, const char *), const char *const *names,
                     const char *name) {
    for (int i = 0; names[i]; i++) {
        if (compare(names[i], name) == 0) {
            return i;
        }
    }
    return -1;
}

int text_find(const char *const *names, const char *name) {
    return find_with(strcmp, names, name);
}

int text_find_any_case(const char *const *names, const char *name) {
    return find_with(strcasecmp, names, name);
}

// Levenshtein's, ignoring letter case.
static int edit_distance(const char *a, const char *b) {
    int a_length = (int)strnlen(a, LONGEST_COMPARED);
    int b_length = (int)strnlen(b, LONGEST_COMPARED);
    int row[LONGEST_COMPARED + 1];
    for (int j = 0; j <= LONGEST_COMPARED; j++) {
        row[j] = j;
    }
    for (int i = 0; i < a_length; i++) {
        int diagonal = row[0]++;
        for (int j = 0; j < b_length; j++) {
            int replaced =
                diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]));
            int skipped = 1 + (row[j] < row[j + 1] ? row[j] : row[j + 1]);
            diagonal = row[j + 1];
            row[j + 1] = replaced < skipped ? replaced : skipped;
        }
    }
    return row[b_length];
}

const char *text_nearest(const char *name, const char *const *known) {
    const char *nearest = NULL;
    int bound = strlen(name) < 4 ? 2 : 2 + (int)(strnlen(name, LONGEST_COMPARED) + 1) / 5;
    for (; *known; known++) {
        int distance = edit_distance(name, *known);
        if (distance < bound) {
            bound = distance;
            nearest = *known;
        }
    }
    return nearest;
}

bool text_unknown(const char *what, const char *name, const char *const *known, Error *error) {
    const char *nearest = text_nearest(name, known);
    if (nearest) {
        return error_usage(error, "unknown %s \"%.200s\"; did you mean \"%s\"?", what, name,
                           nearest);
    }
    char *all = text_alternatives(known);
    error_usage(error, "unknown %s \"%.200s\"; expected %s", what, name, *known ? all : "none");
    free(all);
    return false;
}

// Not snprintf: the Fortran runtime under OpenBLAS registers a conversion with it, which sends
// every call down a path several times slower.
NumberText text_number(double value) {
    static const char *const formats[] = {"%.15g", "%.16g", "%.17g"};
    NumberText number;
    if (fabs(value) <= 0x1p53 && value == rint(value)) {
        strfromd(number.text, sizeof number.text, "%.0f", value);
        return number;
    }
    for (int i = 0; i < COUNT_OF(formats); i++) {
        strfromd(number.text, sizeof number.text, formats[i], value);
        if (i + 1 == COUNT_OF(formats) || strtod(number.text, NULL) == value) {
            break;
        }
    }
    return number;
}

NumberText text_real(double value) {
    NumberText number = text_number(value);
    size_t length = strlen(number.text);
    if (strspn(number.text, "-0123456789") == length) {
        snprintf(number.text + length, sizeof number.text - length, ".0");
    }
    return number;
}

void text_write_markup(FILE *out, const char *text) {
    static const char special[] = "&<>\"'";
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
    for (; *text; text++) {
        const char *found = strchr(special, *text);
        if (found) {
            fputs(entities[found - special], out);
        } else if ((unsigned char)*text < ' ' && *text != '\n' && *text != '\t') {
            fputs("&#xfffd;", out); // XML has no way to write other control characters
        } else {
            fputc(*text, out);
        }
    }
}
