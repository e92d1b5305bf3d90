#include "common/base/json.h"

#include "common/base/file.h"
#include "common/base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *start, *end;
} JsonText;

static int line_of(JsonText source, const char *position) {
    int line = 1;
    for (const char *at = source.start; at < position && at < source.end; at++) {
        line += *at == '\n';
    }
    return line;
}

// Steps over one character, or over a whole string.
static const char *next_token(JsonText source, const char *at) {
    if (*at++ != '"') {
        return at;
    }
    while (at < source.end && *at != '"') {
        at += *at == '\\' && at + 1 < source.end ? 2 : 1;
    }
    return at + (at < source.end);
}

static char next_visible(JsonText source, const char *at) {
    while (at < source.end && (unsigned char)*at <= ' ') {
        at++;
    }
    return at < source.end ? *at : '\0';
}

static bool holds_zero_escape(const char *at, const char *end) {
    for (; end - at >= 6; at += *at == '\\' ? 2 : 1) {
        if (memcmp(at, "\\u0000", 6) == 0) {
            return true;
        }
    }
    return false;
}

// What cJSON would accept wrongly, or refuse without saying why.
static const char *token_fault(JsonText source, const char *at, const char *next) {
    if (memchr(at, '\0', (size_t)(next - at)) || holds_zero_escape(at, next)) {
        return "a zero character; save the file as UTF-8 text";
    }
    switch (*at) {
    case '/':
    case '#':
        return "JSON allows no comments";
    case '\'':
        return "JSON needs double quotes around text";
    case '"':
        return next - at > 1 && next[-1] == '"' && !memchr(at, '\n', (size_t)(next - at))
                   ? NULL
                   : "the quotes are not closed";
    case ',': {
        char following = next_visible(source, next);
        return following == '}' || following == ']' ? "JSON allows no trailing comma" : NULL;
    }
    default:
        return NULL;
    }
}

static bool check_tokens(JsonText source, Error *error) {
    int depth = 0;
    for (const char *at = source.start; at < source.end;) {
        const char *next = next_token(source, at);
        const char *fault = token_fault(source, at, next);
        if (fault) {
            return error_usage(error, "line %d: %s", line_of(source, at), fault);
        }
        depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        if (depth > JSON_MAX_DEPTH) {
            return error_usage(error, "line %d: nested deeper than the limit of %d",
                               line_of(source, at), JSON_MAX_DEPTH);
        }
        at = next;
    }
    return true;
}

// cJSON keeps no positions, but the Nth key of a walk stands before the text's Nth colon.
static int line_of_key(JsonText source, long key) {
    const char *at = source.start;
    for (; at < source.end && key > 0; at = next_token(source, at)) {
        key -= *at == ':';
    }
    return line_of(source, at);
}

static int compare_keys(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

// A key that the object holds more than once, or NULL.
static const char *repeated_key(const cJSON *object) {
    size_t count = 0;
    const char **keys = memory_new((size_t)cJSON_GetArraySize(object), sizeof(char *));
    for (const cJSON *member = object->child; member; member = member->next) {
        keys[count++] = member->string;
    }
    qsort(keys, count, sizeof(char *), compare_keys);
    const char *repeated = NULL;
    for (size_t i = 1; i < count && !repeated; i++) {
        repeated = text_equal(keys[i - 1], keys[i]) ? keys[i] : NULL;
    }
    free(keys);
    return repeated;
}

static size_t span_of(JsonText source, const char *at, const char *characters) {
    size_t length = 0;
    while (at + length < source.end && at[length] && strchr(characters, at[length])) {
        length++;
    }
    return length;
}

// NULL where text_number says as much.
static char *spelling_of(JsonText source, const char *literal, double value) {
    size_t length = span_of(source, literal, "+-.0123456789eE");
    size_t whole_part = span_of(source, literal, "-0123456789");
    if (value != rint(value) || (length == whole_part && fabs(value) < 0x1p53)) {
        return NULL;
    }
    bool underflowed =
        value == 0 && span_of(source, literal, "-.0") < span_of(source, literal, "-.0123456789");
    if (!underflowed && memchr(literal, '.', length)) {
        return text_copy(text_real(value).text);
    }
    return text_format("%.*s", (int)length, literal);
}

// The Nth number of a walk is the text's Nth. Advances `source` past each.
static void keep_spellings(JsonText *source, cJSON *value) {
    if (cJSON_IsNumber(value)) {
        while (*source->start != '-' && (*source->start < '0' || *source->start > '9')) {
            source->start = next_token(*source, source->start);
        }
        value->valuestring = spelling_of(*source, source->start, value->valuedouble);
        source->start += span_of(*source, source->start, "+-.0123456789eE");
    }
    for (cJSON *child = value->child; child; child = child->next) {
        keep_spellings(source, child);
    }
}

static bool is_out_of_range(const cJSON *number) {
    const char *spelling = number->valuestring;
    return !isfinite(number->valuedouble) ||
           (number->valuedouble == 0 && spelling &&
            strcspn(spelling, "123456789") < strcspn(spelling, "eE"));
}

static bool check_values(JsonText source, const cJSON *value, long *keys_passed, Error *error) {
    if (cJSON_IsNumber(value) && is_out_of_range(value)) {
        return error_usage(error, "line %d: a number is too %s", line_of_key(source, *keys_passed),
                           value->valuedouble == 0 ? "close to zero" : "large");
    }
    const char *repeated = cJSON_IsObject(value) ? repeated_key(value) : NULL;
    int occurrences = 0;
    for (const cJSON *child = value->child; child; child = child->next) {
        *keys_passed += child->string != NULL;
        if (repeated && text_equal(child->string, repeated) && ++occurrences == 2) {
            return error_usage(error, "line %d: duplicate key \"%.200s\"",
                               line_of_key(source, *keys_passed), repeated);
        }
        if (!check_values(source, child, keys_passed, error)) {
            return false;
        }
    }
    return true;
}

static bool refuse_syntax(JsonText source, const char *position, Error *error) {
    if (!next_visible(source, source.start)) {
        return error_usage(error, "line 1: expected JSON, but there is nothing");
    }
    if (position + 1 >= source.end || !next_visible(source, position)) {
        return error_usage(error, "line %d: the JSON ends too early", line_of(source, position));
    }
    const char *from = position;
    while (from > source.start && from[-1] != '\n' && position - from < 30) {
        from--;
    }
    const char *to = position;
    while (to < source.end && *to != '\n' && *to != '\r' && to - position < 30) {
        to++;
    }
    while (from < to && *from == ' ') {
        from++;
    }
    return error_usage(error, "line %d: not valid JSON at or just before: %.*s",
                       line_of(source, position), (int)(to - from), from);
}

cJSON *json_parse(const char *text, size_t size, Error *error) {
    JsonText source = {text, text + size};
    if (!check_tokens(source, error)) {
        return NULL;
    }
    const char *stop = text;
    cJSON *value = cJSON_ParseWithLengthOpts(text, size, &stop, false);
    if (!value) {
        refuse_syntax(source, stop, error);
        return NULL;
    }
    keep_spellings(&(JsonText){text, stop}, value);
    long keys_passed = 0;
    if (next_visible(source, stop)) {
        while ((unsigned char)*stop <= ' ') {
            stop++;
        }
        error_usage(error, "line %d: text after the end of the JSON", line_of(source, stop));
    } else if (check_values(source, value, &keys_passed, error)) {
        return value;
    }
    cJSON_Delete(value);
    return NULL;
}

cJSON *json_read_file(const char *path, size_t limit, Error *error) {
    size_t size = 0;
    char *text = file_read(path, limit, &size, error);
    if (!text) {
        return NULL;
    }
    cJSON *value = json_parse(text, size, error);
    free(text);
    if (!value) {
        error_prepend(error, "%s", path);
    }
    return value;
}

cJSON *json_restore(const char *text) {
    const char *end = text;
    cJSON *value = cJSON_ParseWithOpts(text, &end, false);
    if (value) {
        keep_spellings(&(JsonText){text, end}, value);
    }
    return value;
}

cJSON *json_real(double value) {
    cJSON *number = memory_check(cJSON_CreateNumber(value));
    json_set_real(number, true);
    return number;
}

void json_set_real(cJSON *number, bool real) {
    double value = number->valuedouble;
    free(number->valuestring);
    number->valuestring =
        real && isfinite(value) && value == rint(value) ? text_copy(text_real(value).text) : NULL;
}

char *json_number_text(const cJSON *number) {
    return text_copy(number->valuestring ? number->valuestring
                                         : text_number(number->valuedouble).text);
}

// cJSON's own printing changes the last digit of some numbers.
static void spell_numbers(cJSON *value) {
    if (cJSON_IsNumber(value) && isfinite(value->valuedouble)) {
        value->type = cJSON_Raw | (value->type & cJSON_StringIsConst);
        if (!value->valuestring) {
            value->valuestring = json_number_text(value);
        }
    }
    for (cJSON *child = value->child; child; child = child->next) {
        spell_numbers(child);
    }
}

static char *print_with(char *(*print)(const cJSON *), const cJSON *value) {
    cJSON *copy = memory_check(cJSON_Duplicate(value, true));
    spell_numbers(copy);
    char *text = memory_check(print(copy));
    cJSON_Delete(copy);
    return text;
}

char *json_print(const cJSON *value) {
    return print_with(cJSON_PrintUnformatted, value);
}

char *json_print_indented(const cJSON *value) {
    return print_with(cJSON_Print, value);
}

cJSON *json_get(const cJSON *object, const char *key) {
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

void json_set(cJSON *object, const char *key, cJSON *value) {
    cJSON *old = json_get(object, key);
    if (!old) {
        cJSON_AddItemToObject(object, key, value);
        return;
    }
    char *name = text_copy(key); // `key` may belong to either value
    if (!(value->type & cJSON_StringIsConst)) {
        free(value->string);
    }
    value->type &= ~cJSON_StringIsConst;
    value->string = name;
    cJSON_ReplaceItemViaPointer(object, old, value);
}

bool json_equal(const cJSON *a, const cJSON *b) {
    if (cJSON_IsNumber(a) && cJSON_IsNumber(b)) {
        return a->valuedouble == b->valuedouble;
    }
    bool both_objects = cJSON_IsObject(a) && cJSON_IsObject(b);
    if (!both_objects && !(cJSON_IsArray(a) && cJSON_IsArray(b))) {
        return cJSON_Compare(a, b, true);
    }
    const cJSON *other = b->child;
    for (const cJSON *child = a->child; child; child = child->next, other = other->next) {
        if (!other || !json_equal(child, both_objects ? json_get(b, child->string) : other)) {
            return false;
        }
    }
    return !other;
}

bool json_identical(const cJSON *a, const cJSON *b) {
    if (!json_equal(a, b)) {
        return false;
    }
    char *first = json_print(a);
    char *second = json_print(b);
    bool identical = text_equal(first, second);
    free(first);
    free(second);
    return identical;
}
