// Tables that describe the keys of a JSON object. One table checks users' input, fills a struct
// from it, and yields the JSON Schema.
#pragma once

#include "common/base/error.h"

#include <cJSON.h>
#include <stddef.h>

// Beside each: the type of the field that it fills. Pointers borrow from the JSON.
typedef enum {
    SETTING_BOOL,     // bool
    SETTING_INT,      // int, from `low` to `high`
    SETTING_FLOAT,    // double, from `low` to `high`
    SETTING_DURATION, // double: seconds, from `low` to `high`
    SETTING_CHOICE,   // int or enum: the position in `choices`
    SETTING_TEXT,     // const char *
    SETTING_PATH,     // const char *: absolute once an experiment is loaded
    SETTING_TEXTS,    // const cJSON *: an array of strings; loading wraps a lone string
    SETTING_PATHS,    // the same, each absolute
    SETTING_PATTERNS, // the same, each an absolute glob pattern
    SETTING_OBJECT,   // const cJSON *: an object checked against `members`, if there are any
    SETTING_OBJECTS,  // const cJSON *: an array of such objects; loading wraps a lone object
    SETTING_ANY,      // const cJSON *: left for the table's owner to check
} SettingType;

enum {
    SETTING_REQUIRED = 1,
    SETTING_FIXED = 2,   // cannot be searched; lists, objects and paths never can
    SETTING_NEUTRAL = 4, // does not change results, so a resumed search may change it
};

// A table ends with a zeroed entry.
typedef struct Setting {
    const char *name;
    SettingType type;
    size_t offset;
    const char *help; // one sentence, with the default
    double low, high;
    const char *const *choices; // NULL-terminated; matched in any letter case
    const struct Setting *members;
    unsigned flags;
} Setting;

// Starts a table entry whose key is its field's name:
//   {SETTING(Training, epochs, SETTING_INT), .low = 1, .high = 1e6, .help = "..."}
#define SETTING(Struct, field, kind)                                                               \
    .name = #field, .type = (kind), .offset = offsetof(Struct, field)

// NULL if the table has no such key.
const Setting *setting_find(const Setting *table, const char *name);
bool setting_is_searchable(const Setting *setting);
bool setting_is_list(const Setting *setting);
bool setting_is_path(const Setting *setting);

// Both raise a usage error and return false: text_unknown among the table's keys, and
// "expected EXPECTED, not VALUE".
bool setting_unknown(const Setting *table, const char *what, const char *name, Error *error);
bool setting_refuse(const char *expected, const cJSON *value, Error *error);

// Checks one value. The message names no key.
bool setting_check(const Setting *setting, const cJSON *value, Error *error);

// Checks `object`, which may be NULL, and overwrites the fields of `target` whose keys it holds:
// fill in the defaults first. With a NULL target it only checks. Unknown keys are refused.
// Messages start with "WHERE.KEY".
bool settings_read(const Setting *table, const cJSON *object, const char *where, void *target,
                   Error *error);

// The table's scalar settings as they stand in `source`, in a form that settings_read accepts.
cJSON *settings_write(const Setting *table, const void *source);
