#include "master/exchange/cell_value.h"

#include "common/base/json.h"
#include "common/base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

// Python writes (64,) and ['a', 'b']. NULL if the text is no list.
static cJSON *parse_list(const char *text) {
    Error no_list;
    cJSON *list = *text == '[' ? json_parse(text, strlen(text), &no_list) : NULL;
    if (list || (*text != '[' && *text != '(')) {
        return list;
    }
    static const char python[] = "()'";
    static const char json[] = "[]\"";
    char *translated = text_copy(text);
    for (char *at = translated; *at; at++) {
        const char *mark = strchr(python, *at);
        if (mark) {
            *at = json[mark - python];
        } else if (at[0] == ',' && at[1] == ')') {
            *at = ' ';
        }
    }
    list = json_parse(translated, strlen(translated), &no_list);
    free(translated);
    return list;
}

// `number` is what the text reads as, or NaN.
static cJSON *spelled_value(const char *text, double number) {
    static const char *const booleans[] = {"false", "true", NULL};
    int boolean = text_find_any_case(booleans, text);
    if (boolean >= 0) {
        return memory_check(cJSON_CreateBool(boolean));
    }
    // "none" is as often a choice of its own.
    if (!*text || text_equal(text, "None") || strcasecmp(text, "null") == 0) {
        return memory_check(cJSON_CreateNull());
    }
    if (isfinite(number)) {
        return memory_check(text_ends_with(text, ".0") || text_ends_with(text, ",0")
                                ? json_real(number)
                                : cJSON_CreateNumber(number));
    }
    cJSON *list = parse_list(text);
    return memory_check(list ? list : cJSON_CreateString(text));
}

cJSON *cell_value(Table *table, int column) {
    Error no_number;
    double number;
    bool is_number = table_number(table, column, &number, &no_number);
    return spelled_value(table_text(table, column), is_number ? number : NAN);
}

// Higher for a closer match, and 0 for none.
static int closeness(const cJSON *choice, const char *text, const cJSON *value, bool is_missing) {
    if (cJSON_IsString(choice)) {
        // Our own export puts an apostrophe before what a spreadsheet would take for a formula.
        bool is_near = strcasecmp(choice->valuestring, text + (*text == '\'')) == 0;
        return text_equal(choice->valuestring, text) ? 4 : is_near;
    }
    if (json_equal(choice, value)) {
        return json_identical(choice, value) ? 3 : 2;
    }
    // SQL has no booleans.
    return cJSON_IsBool(choice) ? cJSON_GetNumberValue(value) == cJSON_IsTrue(choice)
                                : cJSON_IsNull(choice) && is_missing;
}

// Takes ownership of `value`, which is what the text spells.
static cJSON *nearest_choice(const Parameter *parameter, const char *text, cJSON *value,
                             bool is_missing) {
    const cJSON *nearest = NULL;
    for (int i = 0, best = 0; i < parameter->value_count; i++) {
        int match = closeness(parameter->values[i], text, value, is_missing);
        if (match > best) {
            best = match;
            nearest = parameter->values[i];
        }
    }
    cJSON_Delete(value);
    return memory_check(nearest ? cJSON_Duplicate(nearest, true) : cJSON_CreateString(text));
}

cJSON *cell_choice(Table *table, int column, const Parameter *parameter) {
    return nearest_choice(parameter, table_text(table, column), cell_value(table, column),
                          table_is_missing(table, column));
}

cJSON *typed_value(const char *text, const Parameter *parameter) {
    Error no_json;
    cJSON *value = json_parse(text, strlen(text), &no_json);
    double position;
    if (value && (!parameter || parameter_from_json(parameter, value, &position))) {
        return value;
    }
    if (!value) {
        char *end;
        double number = strtod(text, &end);
        value = spelled_value(text, *end ? NAN : number);
    }
    return parameter && parameter->values ? nearest_choice(parameter, text, value, false) : value;
}
