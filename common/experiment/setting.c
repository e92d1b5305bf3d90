#include "common/experiment/setting.h"

#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const Setting *setting_find(const Setting *table, const char *name) {
    for (; table && table->name; table++) {
        if (text_equal(table->name, name)) {
            return table;
        }
    }
    return NULL;
}

bool setting_unknown(const Setting *table, const char *what, const char *name, Error *error) {
    size_t count = 0;
    while (table && table[count].name) {
        count++;
    }
    const char **names = memory_new(count + 1, sizeof(char *));
    for (size_t i = 0; i < count; i++) {
        names[i] = table[i].name;
    }
    text_unknown(what, name, names, error);
    free(names);
    return false;
}

bool setting_is_searchable(const Setting *setting) {
    return setting->type <= SETTING_TEXT && !(setting->flags & SETTING_FIXED);
}

bool setting_is_list(const Setting *setting) {
    return setting->type == SETTING_TEXTS || setting->type == SETTING_PATHS ||
           setting->type == SETTING_PATTERNS || setting->type == SETTING_OBJECTS;
}

bool setting_is_path(const Setting *setting) {
    return setting->type == SETTING_PATH || setting->type == SETTING_PATHS ||
           setting->type == SETTING_PATTERNS;
}

bool setting_refuse(const char *expected, const cJSON *value, Error *error) {
    char *found = json_print(value);
    error_usage(error, "expected %s, not %.80s", expected, found);
    free(found);
    return false;
}

// NaN unless the value is of the setting's kind of number.
static double number_of(const Setting *setting, const cJSON *value) {
    double seconds = 0;
    if (setting->type == SETTING_DURATION && cJSON_IsString(value)) {
        return clock_parse_duration(value->valuestring, &seconds) ? seconds : NAN;
    }
    double number = cJSON_GetNumberValue(value);
    return setting->type == SETTING_INT && number != rint(number) ? NAN : number;
}

static bool check_number(const Setting *setting, const cJSON *value, Error *error) {
    double number = number_of(setting, value);
    if (number >= setting->low && number <= setting->high) {
        return true;
    }
    const char *kind = setting->type == SETTING_INT ? "a whole number" : "a number";
    if (setting->type == SETTING_DURATION) {
        kind = isnan(number) ? "a duration such as 90, \"90s\", \"2h\" or \"01:30:00\"" : "seconds";
    }
    if (isnan(number)) {
        return setting_refuse(kind, value, error);
    }
    char *expected = text_format("%s from %s to %s", kind, text_number(setting->low).text,
                                 text_number(setting->high).text);
    setting_refuse(expected, value, error);
    free(expected);
    return false;
}

static bool check_choice(const char *const *choices, const cJSON *value, Error *error) {
    if (cJSON_IsString(value)) {
        return text_find_any_case(choices, value->valuestring) >= 0 ||
               text_unknown("value", value->valuestring, choices, error);
    }
    char *expected = text_alternatives(choices);
    setting_refuse(expected, value, error);
    free(expected);
    return false;
}

// A lone value, or one item of a list.
static bool check_item(const Setting *setting, const cJSON *value, Error *error) {
    switch (setting->type) {
    case SETTING_BOOL:
        return cJSON_IsBool(value) || setting_refuse("true or false", value, error);
    case SETTING_INT:
    case SETTING_FLOAT:
    case SETTING_DURATION:
        return check_number(setting, value, error);
    case SETTING_OBJECT:
    case SETTING_OBJECTS:
        return cJSON_IsObject(value) || setting_refuse("an object", value, error);
    case SETTING_ANY:
        return true;
    default:
        if (setting->choices) {
            return check_choice(setting->choices, value, error);
        }
        return cJSON_IsString(value) || setting_refuse("text in quotes", value, error);
    }
}

bool setting_check(const Setting *setting, const cJSON *value, Error *error) {
    if (!setting_is_list(setting)) {
        return check_item(setting, value, error);
    }
    if (!cJSON_IsArray(value)) {
        return check_item(setting, value, error) && setting_refuse("a list", value, error);
    }
    if (!value->child && (setting->flags & SETTING_REQUIRED)) {
        return error_usage(error, "the list is empty");
    }
    for (const cJSON *item = value->child; item; item = item->next) {
        if (!check_item(setting, item, error)) {
            return false;
        }
    }
    return true;
}

static void store_value(const Setting *setting, const cJSON *value, void *field) {
    switch (setting->type) {
    case SETTING_BOOL:
        *(bool *)field = cJSON_IsTrue(value);
        break;
    case SETTING_INT:
        *(int *)field = (int)value->valuedouble;
        break;
    case SETTING_FLOAT:
    case SETTING_DURATION:
        *(double *)field = number_of(setting, value);
        break;
    case SETTING_CHOICE:
        *(int *)field = text_find_any_case(setting->choices, value->valuestring);
        break;
    case SETTING_TEXT:
    case SETTING_PATH:
        *(const char **)field = value->valuestring;
        break;
    default:
        *(const cJSON **)field = value;
    }
}

static bool check_members(const Setting *setting, const cJSON *value, const char *where,
                          Error *error) {
    if (setting->type == SETTING_OBJECT) {
        return settings_read(setting->members, value, where, NULL, error);
    }
    int position = 0;
    bool ok = true;
    for (const cJSON *item = value->child; ok && item; item = item->next) {
        char *item_where = text_format("%s.%d", where, position++);
        ok = settings_read(setting->members, item, item_where, NULL, error);
        free(item_where);
    }
    return ok;
}

static bool read_member(const Setting *table, const cJSON *member, const char *where, void *target,
                        Error *error) {
    const Setting *setting = setting_find(table, member->string);
    char *key = text_format("%s%s%s", where, *where ? "." : "", member->string);
    bool ok = setting ? setting_check(setting, member, error)
                      : setting_unknown(table, "key", member->string, error);
    if (!setting || !ok) {
        ok = error_context(error, "%.200s", key);
    } else if (setting->members) {
        ok = check_members(setting, member, key, error);
    }
    if (ok && target) {
        store_value(setting, member, (char *)target + setting->offset);
    }
    free(key);
    return ok;
}

bool settings_read(const Setting *table, const cJSON *object, const char *where, void *target,
                   Error *error) {
    if (object && !cJSON_IsObject(object)) {
        setting_refuse("an object", object, error);
        return *where && error_context(error, "%s", where);
    }
    for (const cJSON *member = object ? object->child : NULL; member; member = member->next) {
        if (!read_member(table, member, where, target, error)) {
            return false;
        }
    }
    for (; table && table->name; table++) {
        if ((table->flags & SETTING_REQUIRED) && !json_get(object, table->name)) {
            return error_usage(error, "%s%s%s: missing. %s", where, *where ? "." : "", table->name,
                               table->help ? table->help : "");
        }
    }
    return true;
}

// NULL for what is not a scalar, or is unset.
static cJSON *load_value(const Setting *setting, const void *field) {
    switch (setting->type) {
    case SETTING_BOOL:
        return cJSON_CreateBool(*(const bool *)field);
    case SETTING_INT:
        return cJSON_CreateNumber(*(const int *)field);
    case SETTING_FLOAT:
    case SETTING_DURATION:
        return cJSON_CreateNumber(*(const double *)field);
    case SETTING_CHOICE:
        return *(const int *)field < 0 ? NULL
                                       : cJSON_CreateString(setting->choices[*(const int *)field]);
    case SETTING_TEXT: {
        const char *text = *(const char *const *)field;
        return text ? cJSON_CreateString(text) : NULL;
    }
    default:
        return NULL;
    }
}

cJSON *settings_write(const Setting *table, const void *source) {
    cJSON *object = cJSON_CreateObject();
    for (; table->name; table++) {
        cJSON *value = load_value(table, (const char *)source + table->offset);
        Error out_of_range; // how owners mark a number as unset
        if (value && setting_check(table, value, &out_of_range)) {
            cJSON_AddItemToObject(object, table->name, value);
        } else {
            cJSON_Delete(value);
        }
    }
    return object;
}
